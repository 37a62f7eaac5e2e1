"""Audits of a loopback API: one that is sound, one that often fails, and one that is killed."""

import multiprocessing
import os
import random
import threading
import time

from bench import Bench, print_row

from support.fake_api import FAULTS, fake_api, replaying
from support.killing import kill_and_resume
from support.suspects import api, audit_of

QUERIES = 1_000
LATENCY_S = 0.2
CONNECTIONS = 32
KILLS = 50


def serve(texts, failing_share, pipe):
    answer, chooser = replaying(texts, LATENCY_S), random.Random(0)
    room = threading.Semaphore(CONNECTIONS)

    def respond(request):
        if not request.is_trial and chooser.random() < failing_share:
            return chooser.choice(list(FAULTS.values()))
        if not room.acquire(blocking=False):
            return 429, {}
        try:
            return answer(request)
        finally:
            room.release()

    with fake_api(respond) as (url, requests):
        pipe.send(url)
        pipe.recv()
        pipe.send(len(requests))


def timed_audit(bench, texts, failing_share):
    """From the call to the verdict: the trial prompt, storing and scoring are all inside."""
    pipe, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(texts, failing_share, theirs), daemon=True).start()
    suspect, started = api(pipe.recv()), time.perf_counter()
    standing = audit_of(
        bench.workspace, suspect, fingerprint="a", max_queries=QUERIES, until="budget"
    )
    seconds = time.perf_counter() - started
    pipe.send(None)
    prompts = {each.reply.prompt for each in bench.store.replies(standing.plan.id)}
    assert len(prompts) == standing.queries == QUERIES
    return seconds, pipe.recv()


def main():
    bench = Bench(__doc__)
    texts = [
        reading.text for reading, _ in bench.scored_replies(bench.collect("unmarked", "a", 1000))
    ]
    bench.table_and_colouring("a")  # Unlocks the vault.
    ideal_s = -(-QUERIES // CONNECTIONS) * LATENCY_S
    for share in (0, 0, 0, 0.2):
        seconds, requests = timed_audit(bench, texts, share)
        print_row(f"{share:.0%} fail", f"{seconds:.2f} s", f"{seconds / ideal_s:.2f}×", requests)

    os.environ["SEMFP_HOME"] = str(bench.workspace.home)
    with fake_api(replaying(texts, 0.02)) as (url, requests):
        arguments = ("a", "--api", url, "--max-queries", 2 * QUERIES, "--statistic", "table")
        kill_and_resume(bench.workspace, arguments, requests, KILLS, replies_between=40)
    print_row(f"Killed {KILLS} times", "no stored reply lost or repeated", "", len(requests))


if __name__ == "__main__":
    main()
