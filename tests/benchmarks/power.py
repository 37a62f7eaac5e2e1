"""Replies until detection at α = 10⁻⁶, against the paper's fixed-size Z, on weakened suspects."""

from functools import partial
from statistics import median

import orderings
from bench import Bench, print_row

from semfp.audit.standing import UNSETTLED_Z
from semfp.domains.own import read_chats
from semfp.events import run
from semfp.lab.request import DEFAULT_STEPS
from semfp.lab.retraining import Tuning
from semfp.lab.tuning import tune
from semfp.watermark.power import DILUTION, reach

ORDERS = 41
STATISTICS = ("table", "model")


def weakened(bench, copy, how):
    if how == "averaged":
        return bench.averaged(copy)
    name, marked = f"{copy}-{how}", bench.folder(copy)
    if not bench.folder(name).exists():
        chats = read_chats(bench.answered("prompts-fr"))
        run(tune(marked, bench.folder(name), Tuning(chats, DEFAULT_STEPS)))
    return name


def orders_of(bench, copy, suspect):
    def pool(model, replies):
        # Expected counts are the same under every key, so the unmarked replies serve all.
        tested = "a" if model == "unmarked" else copy
        return bench.scored_replies(bench.collect(model, tested, replies))

    if suspect == "intact":
        return orderings.shuffled(pool(copy, 200), ORDERS)
    if isinstance(suspect, int):
        return orderings.mixed(pool(copy, 200), pool("unmarked", 1000), suspect, ORDERS)
    return orderings.shuffled(pool(weakened(bench, copy, suspect), 200), ORDERS)


def sizes(bench, copy, suspect):
    orders = orders_of(bench, copy, suspect)
    table, colouring = bench.table_and_colouring(copy)
    ours = [
        median(orderings.detected_at(table, colouring, statistic, order) for order in orders)
        for statistic in STATISTICS
    ]
    return [orderings.paper_size(colouring, orders), *ours]


def wrongly_cleared(bench, copy):
    """How often a diluted copy is "not detected", at the first reply that allows that verdict."""
    orders = orders_of(bench, copy, DILUTION)
    table, colouring = bench.table_and_colouring(copy)
    strength = bench.workspace.fingerprint(copy).training.strength

    def is_cleared(statistic, order):
        for number, score in orderings.looks(table, colouring, statistic, order):
            boundary = orderings.FIRST_AUDIT.boundary(number)
            if score.z >= boundary:
                return False
            expected_z = strength.expected_z(statistic, score.usable_pairs)
            if reach(expected_z, score.z, boundary).has_power:
                return score.z < UNSETTLED_Z
        return False

    return [sum(is_cleared(each, order) for order in orders) for each in STATISTICS]


def main():
    bench = Bench(__doc__)
    print_row("Key", "Suspect", "Paper's Z", *STATISTICS)
    for copy in ("a", "b"):
        for suspect in ("intact", "fine-tuned", "averaged", 5):
            name = f"one reply in {suspect}" if isinstance(suspect, int) else suspect
            found = bench.once(f"power {copy} {name}", partial(sizes, bench, copy, suspect))
            print_row(copy, name, *found)
        cleared = bench.once(f"cleared {copy}", partial(wrongly_cleared, bench, copy))
        print_row(copy, f"one reply in {DILUTION}: “not detected”, of {ORDERS}", "", *cleared)


if __name__ == "__main__":
    main()
