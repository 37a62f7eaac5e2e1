"""What the benchmarks share: marked models and collected replies, each made once and kept.

Every benchmark takes a work folder and a data folder, and can be stopped and run again.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import weakening

from semfp.audit.planning import AuditRequest
from semfp.audit.runner import audit, resume
from semfp.audit.store import AuditStore, unpack_expected
from semfp.demo import MODEL
from semfp.embedding.export import export_gguf
from semfp.embedding.job import EmbedRequest, embed
from semfp.embedding.model_folder import find_model
from semfp.embedding.recipe import Recipe
from semfp.events import run
from semfp.lists.prompts import read_prompts
from semfp.suspects.local.gguf_file import GgufFile
from semfp.watermark.profile import derive_colouring
from semfp.watermark.reading import read_replies
from semfp.workspace import Workspace

sys.path.append(str(Path(__file__).parent.parent))  # For the tests' servers.

# Each copy has a key of its own and the default recipe, with this limit in minutes.
COPIES = {"a": None, "b": None, "c": 4.0}


class Bench:
    def __init__(self, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("work", type=Path, help="a folder for models, replies and results")
        parser.add_argument("data", type=Path, help="holds prompts-fr.jsonl and prompts-en.jsonl")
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
        return read_prompts(self.data / f"prompts-{language}.jsonl")

    def embedding_seconds(self, copy):
        def measure():
            if copy not in [key.name for key in self.workspace.keys()]:  # noqa: SIM118
                self.workspace.create_key(copy)
            request = EmbedRequest(
                name=copy,
                key=copy,
                model=MODEL,
                out=self.work / copy,
                recipient=copy.upper(),
                recipe=Recipe(minutes=COPIES[copy]),
            )
            started = time.monotonic()
            run(embed(self.workspace, request))
            return time.monotonic() - started

        return self.once(f"embedding-{copy}", measure)

    def folder(self, model):
        if model == "unmarked":
            return find_model(MODEL)
        if model in COPIES:
            self.embedding_seconds(model)
        return self.work / model

    def gguf(self, model, quantisation="Q8_0"):
        path = self.work / f"{model}-{quantisation}.gguf"
        if not path.exists():
            run(export_gguf(self.folder(model), quantisation, path))
        return path

    def audit(self, case, suspect, copy, **settings):
        """The audit filed under `case`, carried out or finished first if need be."""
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
            weakening.average(self.folder(copy), self.folder(other), self.folder(name))
        return name

    def table_and_colouring(self, copy):
        fingerprint = self.workspace.fingerprint(copy)
        colouring = derive_colouring(self.workspace.checked_seed(fingerprint), fingerprint.profile)
        return self.workspace.weight_table(fingerprint.profile), colouring


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
