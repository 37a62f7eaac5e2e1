"""The workspaces and suspects that `features` times, at the usual size and at ten times that."""

import json
import os
import shutil
import time
from contextlib import nullcontext
from dataclasses import dataclass
from unittest.mock import patch

from long_audit import Replay

from semfp.audit import runner
from semfp.audit.planning import AuditRequest
from semfp.demo import MODEL
from semfp.events import run
from semfp.suspects.interface import Query
from semfp.transfer.handing_over import hand_over
from semfp.transfer.importing import import_file
from semfp.watermark.profile import derive_commitment
from semfp.workspace import Workspace
from support.fake_api import completion, fake_api, replaying

PASSPHRASE = "only for benchmarks"
STREAMED_PER_S = 200


@dataclass(frozen=True)
class Size:
    name: str
    replies: int  # In an audit, and texts in a domain.
    audits: int
    fingerprints: int
    sampled_replies: int  # From a GGUF file.
    converted_model: str


SIZES = (
    Size("Usual", 1_000, 50, 5, 4, MODEL),
    Size("Ten times", 10_000, 500, 50, 40, "HuggingFaceTB/SmolLM2-1.7B-Instruct"),
)


class Paced(Replay):
    """With the request and the response that a service's replies carry."""

    def answer(self, queries, settings, control):
        started = time.monotonic()
        for number, reply in enumerate(super().answer(queries, settings, control)):
            request = json.dumps({"messages": [{"role": "user", "content": reply.prompt}]})
            raw = json.dumps(completion(reply.text)[1])
            time.sleep(max(0, started + number / STREAMED_PER_S - time.monotonic()))
            yield reply.model_copy(update={"request": request, "raw": raw})


def serve(texts):
    """For a child process, so that the server does not share Python's lock with the window."""
    with fake_api(replaying(texts)) as (url, _):
        yield url


class Scene:
    def __init__(self, bench, size):
        self.bench, self.size = bench, size
        self.folder = bench.work / f"features-{size.replies}"
        shutil.rmtree(self.folder, ignore_errors=True)
        os.environ["SEMFP_HOME"] = str(self.folder / "home")
        self.workspace = Workspace()
        pool = bench.scored_replies(bench.collect("a", "a", 80, "Q4_0"))
        self._counts = [counts for _, counts in pool]
        queries = [Query(number, "Bonjour", 0) for number in range(1, size.replies + 1)]
        replies = Replay([reading.text for reading, _ in pool]).answer(queries, None, None)
        self.texts = [each.text for each in replies]
        self.transcript = self.new(".jsonl")
        self.transcript.write_text("\n".join(json.dumps({"response": t}) for t in self.texts))
        self._add_fingerprints()
        for number in range(size.audits):
            request = self.request(max_queries=1, case=f"Case {number}")
            run(runner.audit(self.workspace, request, Replay(self.texts)))

    def new(self, suffix=""):
        self.last = self.folder / f"{time.monotonic_ns()}{suffix}"
        return self.last

    def sealed(self, *_):
        return self.new(".semfp"), PASSPHRASE

    def request(self, **settings):
        defaults = {"until": "budget", "statistic": "table", "max_queries": self.size.replies}
        return AuditRequest(fingerprint="a", **defaults | settings)

    def stored_counts(self):
        """Evidence of its real size, without the minutes that the unmarked model would take."""
        counts = self._counts
        replayed = nullcontext(lambda _, reading: counts[len(reading.text) % len(counts)])
        return patch.object(runner, "expectations", lambda *_: replayed)

    def _add_fingerprints(self):
        given = hand_over(self.bench.workspace, ["a"], "Benchmark", *self.sealed())
        import_file(self.workspace, given, PASSPHRASE)
        real = self.workspace.fingerprint("a")
        for number in range(1, self.size.fingerprints):
            profile, seed = (
                real.profile.model_copy(update={"recipient": f"{number}"}),
                os.urandom(32),
            )
            copy = {"profile": profile, "commitment": derive_commitment(seed, profile)}
            self.workspace.adopt(real.model_copy(update=copy), seed)
