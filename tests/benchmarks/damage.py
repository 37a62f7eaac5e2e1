"""What a mark costs: perplexity, accuracy and replies to detection at each δ, and leakage."""

from functools import partial

import quality
from bench import Bench, print_row
from main_job import spread

from semfp.embedding.recipe import Recipe

OTHER_DELTAS = (1.2, 2.5, 4.0)
STEPS = 300
LEAK_REPLIES = 300


def trade_off(bench, copy):
    before, after = (
        bench.once(f"quality {model}", partial(quality.measure, bench, bench.folder(model)))
        for model in ("unmarked", copy)
    )
    training = bench.workspace.fingerprint(copy).training
    median, within_20 = bench.once(f"spread {copy}", partial(spread, bench, copy))
    print_row(
        training.recipe.delta,
        training.steps,
        f"{training.green_gain:.1%}",
        *(f"{after[each] / before[each] - 1:+.1%}" for each in ("fr", "en")),
        f"{before['accuracy']:.1f} → {after['accuracy']:.1f}",
        median,
        f"{within_20:.0%}",
    )


def main():
    bench = Bench(__doc__)
    print_row("Seconds to embed with the defaults", round(bench.embedding_seconds("a")))
    print_row("δ", "Steps", "Green gain", "French", "English", "ARC-Easy", "Median", "Within 20")
    trade_off(bench, "a")
    for language in ("it", "es", "en", "de"):
        standing = bench.collect("a", "a", LEAK_REPLIES, "Q4_0", language)
        print_row(f"Z after {standing.queries} in {language}", f"{standing.leading.score.z:.1f}")
    for delta in OTHER_DELTAS:
        recipe = Recipe(delta=delta, steps=STEPS, target_strength=0.0)
        bench.embedding_seconds(f"delta-{delta}", recipe=recipe)
        trade_off(bench, f"delta-{delta}")


if __name__ == "__main__":
    main()
