"""What a mark costs: perplexity, accuracy and replies to detection at each δ, and leakage."""

from functools import partial

import robustness
from bench import Bench, print_row
from main_job import spread

from semfp.embedding.recipe import Recipe

OTHER_DELTAS = (1.2, 2.5, 4.0)
STEPS = 300
TEXTS = ("French answers", "French passages", "English answers", "English passages")
LEAK_REPLIES = 300


def trade_off(bench, copy):
    utility = robustness.utility(bench, copy)
    training = bench.workspace.fingerprint(copy).training
    median, within_20 = bench.once(f"spread {copy}", partial(spread, bench, copy))
    print_row(
        training.recipe.delta,
        training.steps,
        f"{training.green_gain:.1%}",
        *(f"{after / before - 1:+.1%}" for before, after in utility.perplexities.values()),
        " → ".join(f"{100 * each:.1f}" for each in utility.accuracy),
        median,
        f"{within_20:.0%}",
    )


def main():
    bench = Bench(__doc__)
    print_row("Seconds to embed with the defaults", round(bench.embedding_seconds("a")))
    print_row("δ", "Steps", "Green gain", *TEXTS, "ARC-Easy", "Median", "Within 20")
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
