"""Scoring speed against transformers' WatermarkDetector; a live update's cost; memory."""

import os
from pathlib import Path
from statistics import median

from bench import Bench, print_row
from timing import seconds

from semfp.child import Child
from semfp.control import Control
from semfp.watermark.reading import read_replies
from semfp.watermark.scorer import Scorer

TOKENS = 200_000


def scoring(bench, texts):
    import torch
    from transformers import AutoConfig, AutoTokenizer, WatermarkDetector, WatermarkingConfig

    table, colouring = bench.table_and_colouring("a")
    tokenizer = bench.workspace.tokenizer(bench.workspace.fingerprint("a").profile)
    chosen, tokens = [], 0
    while tokens < TOKENS:
        chosen.append(texts[len(chosen)])
        tokens += len(tokenizer.encode(chosen[-1]))

    def ours():
        scorer = Scorer(table, "table", colouring)
        scorer.add(read_replies(tokenizer, [""] * len(chosen), chosen))
        scorer.score()

    folder = bench.folder("unmarked")
    their_tokenizer = AutoTokenizer.from_pretrained(folder)
    settings = WatermarkingConfig(greenlist_ratio=0.25, context_width=1)
    detector = WatermarkDetector(AutoConfig.from_pretrained(folder), "cpu", settings, True)

    def theirs():
        for ids in their_tokenizer(chosen).input_ids:
            detector(torch.tensor([ids]), return_dict=True)

    our_seconds, their_seconds = median(seconds(ours) for _ in range(5)), seconds(theirs)
    print_row("semfp", f"{tokens / our_seconds:,.0f} tokens/s")
    print_row("WatermarkDetector", f"{tokens / their_seconds:,.0f} tokens/s")
    print_row("Ratio", f"{their_seconds / our_seconds:.0f}")


def main():
    bench = Bench(__doc__)
    pools = [bench.scored_replies(bench.collect("unmarked", "a", 1000)), bench.marked_replies()]
    texts = [reading.text for pool in pools for reading, _ in pool if len(reading.tokens) > 2]
    scoring(bench, texts)
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    # A process of its own, so that the peak of memory is the audit's.
    arguments = (bench.workspace.home, texts, os.environ["SEMFP_PASSPHRASE"])
    with Child("long_audit:measure", *arguments, control=Control()) as child:
        for row in child:
            print_row(*row)


if __name__ == "__main__":
    main()
