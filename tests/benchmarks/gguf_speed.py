"""Tokens a second from one GGUF file: semfp, llama-cpp-python in a loop, and llama-server."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import llama_cpp
from bench import Bench, print_row

from semfp.audit.planning import AuditRequest
from semfp.audit.runner import Looked, audit
from semfp.control import Control
from semfp.events import Progress, run
from semfp.suspects.interface import Query
from semfp.suspects.local.gguf_file import GgufFile
from semfp.watermark.profile import RequestSettings
from support.llama_server import serving

PROMPTS = 192
SERVER_SLOTS = 16  # It is slower with 32.
THREADS = len(os.sched_getaffinity(0))
SETTINGS = RequestSettings(max_tokens=200, temperature_percent=70)
ASKING = Progress("Asking the model")


def request(query):
    messages = [{"role": "user", "content": query.prompt}]
    return {"messages": messages, "max_tokens": 200, "temperature": 0.7, "seed": query.seed}


def ours(path, queries):
    arrivals = GgufFile(path).answer(queries, SETTINGS, Control())
    while next(arrivals) != ASKING:
        pass
    started = time.perf_counter()
    tokens = sum(json.loads(reply.raw)["sampled_tokens"] for reply in arrivals)
    return tokens / (time.perf_counter() - started)


def in_a_loop(path, queries):
    threads = {"n_threads": THREADS, "n_threads_batch": THREADS}
    model = llama_cpp.Llama(str(path), n_ctx=1024, verbose=False, **threads)
    started = time.perf_counter()
    answers = [model.create_chat_completion(**request(query)) for query in queries]
    return _tokens(answers) / (time.perf_counter() - started)


def served(path, queries, slots):
    """With its own default sampler, which looks only at the 40 likeliest tokens."""
    options = ("--parallel", slots, "--ctx-size", 512 * slots, "--threads", THREADS)
    with serving(path, *map(str, options)) as url, httpx.Client(timeout=600) as client:

        def ask(query):
            return client.post(f"{url}/chat/completions", json=request(query)).json()

        started = time.perf_counter()
        with ThreadPoolExecutor(slots) as pool:
            answers = list(pool.map(ask, queries))
        return _tokens(answers) / (time.perf_counter() - started)


def _tokens(answers):
    return sum(each["usage"]["completion_tokens"] for each in answers)


def early_stop(bench, path):
    """Seconds from loading to the first point and to the verdict; replies scored and not."""
    times = []

    def note(event):
        if event == ASKING or isinstance(event, Looked):
            times.append(time.perf_counter())

    job = audit(bench.workspace, AuditRequest(fingerprint="a", until="verdict"), GgufFile(path))
    standing = run(job, note)
    unscored = len(bench.store.replies(standing.plan.id)) - standing.queries
    return f"{times[1] - times[0]:.1f}", f"{times[-1] - times[0]:.1f}", standing.queries, unscored


def main():
    bench = Bench(__doc__)
    queries = [Query(n, prompt, n) for n, prompt in enumerate(bench.prompts("fr")[:PROMPTS], 1)]
    columns = ("semfp", "Loop", "llama-server")
    print_row("File", *columns, "First point (s)", "Verdict (s)", "Scored", "Unscored")
    for quantisation in ("Q8_0", "Q4_0"):
        path = bench.gguf("a", quantisation)
        rates = [ours(path, queries), in_a_loop(path, queries[:16])]
        rates.append(served(path, queries, SERVER_SLOTS))
        print_row(quantisation, *map(round, rates), *early_stop(bench, path))


if __name__ == "__main__":
    main()
