"""Every scenario of the lab on the default fingerprint, with its controls, utility and stealth."""

import sys
import time

import kinds
from bench import Bench, print_row

from semfp.embedding.recipe import Recipe
from semfp.events import run
from semfp.lab import wording
from semfp.lab.catalogue import GROUPS, SCENARIOS
from semfp.lab.job import Tried, run_lab
from semfp.lab.request import LabRequest
from semfp.lab.utility import measure_utility
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import IN_BULK

REWRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
BASE_MODEL = "HuggingFaceTB/SmolLM2-135M"
TEXTS = {
    "instructions": "prompts-en",
    "general": "text-en",
    "maths": "prompts-math",
    "domain": "prompts-fr",
}
GROUP_OF = {each.name: title for title, group in GROUPS.items() for each in group}
PAPER_QUERIES = 64
CONTROL_QUERIES = 40
# One from each group.
CONTROLS = (
    *("greedy", "system-persona", "second-watermark", "q4_0", "wanda-20", "lora-instructions"),
    *("paraphrase-prompts", "english-prefill", "routing"),
)


def rewriter(bench):
    return GgufFile(bench.gguf(REWRITER, "Q4_0"), serving=IN_BULK)


def request(bench, scenarios=(), fingerprint="a", **settings):
    texts = {name: bench.answered(stem) for name, stem in TEXTS.items()}
    needs_rewriter = any(hasattr(SCENARIOS[each], "instructions") for each in scenarios)
    defaults = {
        "texts": texts,
        "rewriter": rewriter(bench) if needs_rewriter else None,
        "paper_queries": 0 if needs_rewriter else PAPER_QUERIES,
    }
    return LabRequest(fingerprint=fingerprint, scenarios=scenarios, **defaults | settings)


def try_out(bench, scenarios, **settings):
    def log(event):
        if isinstance(event, Tried):
            found = event.result
            line = f"{wording.describe_result(found)} Paper: {wording.paper_outcome(found)}"
            print(time.strftime("%T"), line, file=sys.stderr, flush=True)

    return run(run_lab(bench.workspace, request(bench, scenarios, **settings)), log)


def quick_seconds(bench):
    def measure():
        started = time.monotonic()
        results = run(run_lab(bench.workspace, LabRequest(fingerprint="b", again=True)))
        return time.monotonic() - started, list(map(wording.describe_result, results))

    bench.embedding_seconds("b")
    return bench.once("quick preset", measure)


def base_tuned(bench):
    bench.embedding_seconds("base-135m", model=BASE_MODEL, recipe=Recipe(minutes=7.0))
    return try_out(bench, ["base-tuned"], fingerprint="base-135m")


def refused_with_a_second_domain(bench):
    return try_out(bench, ["refuse-domain"], fingerprint=kinds.marked(bench, "two")[0])


def utility(bench, copy):
    def measure():
        texts = [
            bench.answered(f"{kind}-{each}")
            for each in ("fr", "en")
            for kind in ("prompts", "text")
        ]
        questions = bench.data / "mcq-en.jsonl"
        job = measure_utility(bench.workspace, LabRequest(fingerprint=copy), texts, questions)
        return run(job)

    return bench.workspace.fingerprint(copy).lab.utility or measure()


def main():
    bench = Bench(__doc__)
    print_row("Seconds for the quick preset", round(quick_seconds(bench)[0]))
    results = []
    for name in SCENARIOS:
        results += base_tuned(bench) if name == "base-tuned" else try_out(bench, [name])
    results += refused_with_a_second_domain(bench)
    for name in CONTROLS:
        results += try_out(bench, [name], unmarked=True, max_queries=CONTROL_QUERIES)
    print_row("Group", "Scenario", "semfp", "The paper's Z", "Change")
    for each in results:
        title = f"{each.title}{', unmarked' * each.unmarked}"
        found = (wording.outcome(each), wording.paper_outcome(each), wording.change(each))
        print_row(GROUP_OF[each.scenario], title, *found)
    print(*wording.describe_utility(utility(bench, "a")), sep="\n")


if __name__ == "__main__":
    main()
