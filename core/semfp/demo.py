"""The whole job on a small model, for real: nothing in it is replayed."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.runner import audit
from semfp.audit.standing import Standing
from semfp.audit.store import AuditStore
from semfp.audit.wording import summarise
from semfp.control import Control
from semfp.embedding.export import export_gguf
from semfp.embedding.job import embed
from semfp.embedding.order import EmbedRequest
from semfp.embedding.recipe import Recipe
from semfp.events import Job, Step
from semfp.suspects.local.gguf_file import GgufFile
from semfp.workspace import Workspace
from semfp.workspace.apart import apart
from semfp.workspace.entities import Key

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A heavier mark than the default, since there is little time to train it.
RECIPE = Recipe(delta=4.0, target_strength=0.2, minutes=3.0)
_KEY = "demo"
_MARKED_QUERIES = 30
_UNMARKED_SECONDS = 100
_STEPS = (
    "Training a fingerprint into a small model",
    "Quantising the marked model",
    "Auditing the marked model",
    "Auditing the unmarked model",
    "Writing the signed report",
)


@dataclass(frozen=True)
class DemoResult:
    marked: Standing
    unmarked: Standing
    headlines: tuple[str, str]
    report: Path

    def describe(self) -> list[str]:
        return [
            f"The marked model, after {self.marked.queries} replies. {self.headlines[0]}",
            f"The unmarked model, after {self.unmarked.queries} replies. {self.headlines[1]}",
            f"The signed report is {self.report}",
        ]


def run_demo(
    workspace: Workspace,
    control: Control | None = None,
    model: str = MODEL,
    recipe: Recipe = RECIPE,
) -> Job[DemoResult]:
    steps = (Step(number, len(_STEPS), title) for number, title in enumerate(_STEPS, 1))
    if not (keys := [key for key in workspace.keys() if key.name.startswith(_KEY)]):  # noqa: SIM118
        keys = [workspace.create_key(workspace.free_name(Key, _KEY))]
    name, folder = _unused_place(workspace)

    yield next(steps)
    request = EmbedRequest(
        name=name,
        key=keys[0].name,
        model=model,
        out=folder / "marked",
        recipe=recipe,
        pool="public",
    )
    (fingerprint,) = yield from embed(workspace, request, control)

    yield next(steps)
    exported = yield from export_gguf(request.out, "Q8_0", folder / "marked-Q8_0.gguf", control)

    yield next(steps)
    started = time.monotonic()
    plan = AuditRequest(fingerprint=name, case=name, max_queries=_MARKED_QUERIES)
    marked = yield from audit(workspace, plan, GgufFile(exported.path), control)
    affordable = int(_UNMARKED_SECONDS * marked.queries / (time.monotonic() - started))

    yield next(steps)
    needed = estimate(workspace, plan)[1].queries or affordable
    plan = AuditRequest(
        fingerprint=name, case=name, max_queries=max(8, min(5 * needed, affordable))
    )
    reference = workspace.reference(fingerprint.profile)
    assert reference
    unmarked = yield from audit(
        workspace, plan, GgufFile(reference, label="unmarked-Q8_0.gguf"), control
    )

    yield next(steps)
    writing = ("semfp.reports.writer:write_report", marked.plan.id, folder / "report.pdf")
    report = yield from apart(workspace, *writing)
    first, second = (
        summarise(AuditStore(workspace).audit(each.plan.id), each).headline
        for each in (marked, unmarked)
    )
    return DemoResult(marked, unmarked, (first, second), report)


def _unused_place(workspace: Workspace) -> tuple[str, Path]:
    taken = {fingerprint.name.casefold() for fingerprint in workspace.fingerprints()}
    names = (f"demo-{number}" for number in count(1))
    name = next(n for n in names if n not in taken and not (workspace.home / n).exists())
    return name, workspace.home / name
