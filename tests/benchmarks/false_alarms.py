"""False detections over 100,000 random keys, looking after each of 1,000 replies."""

import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from bench import Bench, print_row
from random_keys import Watch

from semfp.watermark.reading import read_replies

KEYS = 100_000
REPLIES = 1_000
ALPHAS = (0.01, 0.001)


def rates(bench, statistics, replies):
    watch = Watch(bench.table_and_colouring("a")[0], statistics, replies(), ALPHAS)
    with ProcessPoolExecutor(2) as pool:
        found = Counter()
        for part in pool.map(watch.false_detections, [KEYS // 2] * 2, (1, 2)):
            found.update(part)
    return {f"{name} at {alpha}": count / KEYS for (name, alpha), count in found.items()}


def main():
    bench = Bench(__doc__)

    def collected(model):
        return bench.scored_replies(bench.collect(model, "a", REPLIES))

    def read(texts):
        tokenizer = bench.workspace.tokenizer(bench.workspace.fingerprint("a").profile)
        return [(each, None) for each in read_replies(tokenizer, [""] * len(texts), texts)]

    def paragraph():  # Numbered, since an exact repeat is not scored at all.
        text = max((reading.text for reading, _ in collected("unmarked")[:20]), key=len)
        return read([f"{number}. {text}" for number in range(REPLIES)])

    def loops():
        chooser = random.Random(0)
        phrases = [" ".join(prompt.split()[:3]) + " " for prompt in bench.prompts("fr")[:30]]
        return read([chooser.choice(phrases) * chooser.randint(5, 60) for _ in range(REPLIES)])

    for name, statistics, replies in (
        ("the unmarked model", ("table", "model"), partial(collected, "unmarked")),
        ("models marked with other keys", ("table", "model"), bench.marked_replies),
        ("one paragraph, repeated", ("table",), paragraph),
        ("loops", ("table",), loops),
    ):
        found = bench.once(f"false alarms on {name}", partial(rates, bench, statistics, replies))
        for test, rate in found.items():
            print_row(name, test, f"{rate:.5f}")


if __name__ == "__main__":
    main()
