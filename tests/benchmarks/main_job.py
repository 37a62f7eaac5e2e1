"""Embed, quantise to Q4_0 and audit, as a file and behind llama-server; then the negative cases."""

from functools import partial
from statistics import median

import orderings
from bench import COPIES, Bench, print_row

from semfp.suspects.api.connection import Connection
from semfp.suspects.api.suspect import Api
from semfp.suspects.local.gguf_file import GgufFile
from support.llama_server import serving

REPLIES = 200
ORDERS = 201


def spread(bench, copy):
    """The median reply of detection, and the share of orders detected within 20 replies."""
    pool = bench.scored_replies(bench.collect(copy, copy, 80, "Q4_0"))
    table, colouring = bench.table_and_colouring(copy)
    orders = orderings.shuffled(pool, ORDERS)
    found = [orderings.detected_at(table, colouring, "model", order) for order in orders]
    return median(found), sum(number <= 20 for number in found) / ORDERS


def behind_a_server(bench, copy):
    with serving(bench.gguf(copy, "Q4_0")) as url:
        settings = {"prompts": bench.prompts("fr"), "until": "verdict", "max_queries": REPLIES}
        return bench.audit(
            f"{copy} served", Api(Connection.to_service(url)), copy, **settings
        ).detected_at


def main():
    bench = Bench(__doc__)
    print_row("Key", "Embedding (s)", "File", "llama-server", "Median", "Within 20")
    for copy in COPIES:
        print_row(
            copy,
            round(bench.embedding_seconds(copy)),
            bench.collect(copy, copy, 80, "Q4_0").detected_at,
            bench.once(f"served {copy}", partial(behind_a_server, bench, copy)),
            *bench.once(f"spread {copy}", partial(spread, bench, copy)),
        )

    other_key = {"prompts": bench.prompts("fr"), "until": "budget", "max_queries": REPLIES}
    negatives = {
        "unmarked": bench.collect("unmarked", "a", REPLIES),
        "a under b": bench.audit("a under b", GgufFile(bench.gguf("a", "Q4_0")), "b", **other_key),
        **{f"{c} in English": bench.collect(c, c, REPLIES, "Q4_0", "en") for c in ("a", "b")},
    }
    print_row("Suspect", "Replies", "Verdict", "Highest Z", "Last Z")
    for name, standing in negatives.items():
        zs = [look.scores[0].z for look in bench.store.looks(standing.plan.id)]
        print_row(name, standing.queries, standing.verdict, f"{max(zs):.1f}", f"{zs[-1]:.1f}")


if __name__ == "__main__":
    main()
