"""What the benchmarks share: marked models and collected replies, each made once and kept.

Every benchmark takes a work folder and a data folder, and can be stopped and run again.
"""

import argparse
import json
import os
import shutil
import sys
import time
from pathlib import Path

from semfp.audit.expected import unpack_expected
from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit, resume
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.demo import MODEL
from semfp.embedding.export import export_gguf
from semfp.embedding.job import embed
from semfp.embedding.model_files import find_model
from semfp.embedding.order import EmbedRequest, make_order
from semfp.embedding.ordered import Order
from semfp.embedding.release_wording import describe_release
from semfp.events import Notice, TrainingStep, run
from semfp.lists.prompts import read_prompts
from semfp.suspects.local.gguf_file import GgufFile
from semfp.watermark.profile import derive_colouring
from semfp.watermark.reading import read_replies
from semfp.workspace import Workspace
from semfp.workspace.entities import Key

sys.path.append(str(Path(__file__).parent.parent))  # For the tests' servers.

COPIES = ("a", "b", "c")  # With the default recipe.


class Bench:
    def __init__(self, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("work", type=Path, help="a folder for models, replies and results")
        parser.add_argument("data", type=Path, help="the folder of held-out data")
        arguments = parser.parse_args()
        self.work, self.data = arguments.work.absolute(), arguments.data
        # These keys protect nothing, so they stay out of the real keyring.
        os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        os.environ["SEMFP_PASSPHRASE"] = "only for benchmarks"
        self.workspace = Workspace(self.work / "workspace")
        self.store = AuditStore(self.workspace)

    def once(self, name, measure):
        path = self.work / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(measure()))
        return json.loads(path.read_text())

    def prompts(self, language):
        if language in ("es", "it", "de"):
            return [row["prompt"] for row in self.rows("prompts-near") if row["lang"] == language]
        return read_prompts(self.data / f"prompts-{language}.jsonl")

    def rows(self, name):
        lines = (self.data / f"{name}.jsonl").read_text("utf-8").split("\n")
        return [json.loads(line) for line in lines if line]

    def answered(self, name):
        """A file of the rows that have more than a prompt."""
        path = self.work / f"{name}.jsonl"
        if not path.exists():
            rows = (row for row in self.rows(name) if row.get("response") or row.get("text"))
            path.write_text("\n".join(map(json.dumps, rows)))
        return path

    def embedding_seconds(self, copy, **settings):
        """Marks the copy, under a key of its own, unless that is done."""

        def measure():
            if copy not in self.workspace.names(Key):
                self.workspace.create_key(copy)
            defaults = {"model": MODEL, "recipients": [copy.upper()]}
            request = EmbedRequest(name=copy, key=copy, out=self.work / copy, **defaults | settings)
            started = time.monotonic()
            if copy != "a" and settings.keys() <= {"recipe"} and request.recipe.method == "top":
                self._reuse_study(request)
            for fingerprint in run(embed(self.workspace, request), self._keep_study):
                print(*describe_release(fingerprint), sep="\n", file=sys.stderr)
            return time.monotonic() - started

        return self.once(f"embedding-{copy}", measure)

    def _keep_study(self, event):
        if isinstance(event, Notice):
            print(event.text, file=sys.stderr)
        kept = self.work / "study"
        if isinstance(event, TrainingStep) and not kept.exists():
            for work in self.work.glob(".a.semfp-*"):
                shutil.copytree(work, kept, ignore=shutil.ignore_patterns("copy-*"))

    def _reuse_study(self, request):
        """What the teacher made of the text does not depend on the key or on δ."""
        self.embedding_seconds("a")
        if request.name not in self.workspace.names(Order):
            self.workspace.add(order := run(make_order(self.workspace, request, Control())))
            shutil.copytree(self.work / "study", order.work)

    def folder(self, model):
        if model == "unmarked" or "/" in model:
            return find_model(MODEL if model == "unmarked" else model)
        if model in COPIES:
            self.embedding_seconds(model)
        return self.work / model

    def gguf(self, model, quantisation="Q8_0"):
        path = self.work / f"{model.rpartition('/')[2]}-{quantisation}.gguf"
        if not path.exists():
            run(export_gguf(self.folder(model), quantisation, path))
        return path

    def audit(self, case, suspect, copy, **settings):
        """The audit filed under `case`, carried out or finished first if need be."""
        if copy in COPIES:
            self.embedding_seconds(copy)
        for stored in self.store.audits():
            if stored.plan.case == case:
                if stored.state != "finished" or stored.max_queries < settings["max_queries"]:
                    run(resume(self.workspace, stored.id, max_queries=settings["max_queries"]))
                return self.store.standing(stored.plan)
        request = AuditRequest(fingerprint=copy, case=case, **settings)
        return run(audit(self.workspace, request, suspect))

    def collect(self, model, copy, replies, quantisation="Q8_0", language="fr"):
        """A long audit of a file, to the end of its budget."""
        return self.audit(
            f"{model} {quantisation} {language}",
            GgufFile(self.gguf(model, quantisation)),
            copy,
            prompts=self.prompts(language),
            max_queries=replies,
            until="budget",
        )

    def scored_replies(self, standing):
        """Each reply as it was read, with what the unmarked model expected of it."""
        plan = standing.plan
        replies = [each.reply for each in self.store.replies(plan.id)][: standing.queries]
        tokenizer = self.workspace.tokenizer(plan.profile)
        readings = read_replies(tokenizer, [r.prompt for r in replies], [r.text for r in replies])
        expected = map(unpack_expected, self.store.packed_expectations(plan.id))
        return list(zip(readings, expected, strict=True))

    def marked_replies(self):
        """1,000 from marked models. The other benchmarks collect the same ones."""
        audits = [self.collect(copy, copy, 200) for copy in ("a", "b")]
        audits += [self.collect(self.averaged(copy), copy, 200) for copy in ("a", "b")]
        audits += [self.collect(copy, copy, 100, "Q4_0") for copy in ("a", "b")]
        return [reply for standing in audits for reply in self.scored_replies(standing)]

    def averaged(self, copy, other="unmarked"):
        name = f"{copy}-averaged" if other == "unmarked" else f"{copy}+{other}"
        if not self.folder(name).exists():
            from semfp.lab.surgery import average  # It imports torch.

            run(average(self.folder(copy), self.folder(other), self.folder(name)))
        return name

    def table_and_colouring(self, copy):
        fingerprint = self.workspace.fingerprint(copy)
        colouring = derive_colouring(self.workspace.checked_seed(fingerprint), fingerprint.profile)
        return self.workspace.weight_table(fingerprint.profile), colouring


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
