"""Running an audit's plan again where the answer is known, to show that the test behaves."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from semfp.audit.plan import ControlKind, ControlOf
from semfp.audit.runner import carry_out
from semfp.audit.standing import Standing
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.embedding.export import export_gguf
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.records import now
from semfp.suspects.interface import Suspect
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.reopen import reopen
from semfp.workspace import Workspace
from semfp.workspace.preferences import Preferences


def run_control(
    workspace: Workspace,
    audit_id: str,
    kind: ControlKind,
    control: Control | None = None,
    *,
    api_key: str | None = None,
) -> Job[Standing]:
    """Ask as many prompts as the audit did, under its nonce, statistic and α.

    "unmarked" asks the model as it was before marking, "released" the marked model, and
    "off-domain" asks the audit's own suspect about other things. Only "released" should match.
    """
    control = control or Control()
    store = AuditStore(workspace)
    original = store.audit(audit_id)
    plan = original.plan
    if plan.control_of or not original.status.queries:
        raise InputError("A control needs an audit that has replies and is not itself a control.")
    changes: dict[str, object] = {"max_queries": original.status.queries, "until": "budget"}
    if plan.prompt_source == "transcript":  # It may have come without its prompts.
        changes |= {"prompt_source": "pool", "prompts_sha256": plan.profile.prompt_pool_sha256}

    with ExitStack() as cleanup:
        suspect: Suspect
        if kind == "off-domain":
            if not plan.suspect.can_be_asked:
                raise InputError("These replies were brought in, so there is no suspect to ask.")
            suspect = reopen(workspace, plan.suspect, api_key)
            changes["prompt_source"] = "off-domain"
            changes["prompts_sha256"] = plan.profile.off_domain_prompts_sha256
        elif kind == "unmarked":
            reference = workspace.reference(plan.profile)
            if reference is None:
                raise InputError("The workspace holds no copy of the unmarked model.")
            suspect = GgufFile(reference, label="The unmarked model")
        else:
            fingerprint = workspace.fingerprint(store.standing(plan).leading.claim.name)
            if not fingerprint.marked_folder or not Path(fingerprint.marked_folder).is_dir():
                raise InputError(
                    "The marked model's folder is not on this computer. Audit a released file "
                    "instead, in the same case."
                )
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(dir=workspace.home))
            exported = yield from export_gguf(
                Path(fingerprint.marked_folder), "Q8_0", Path(scratch, "released.gguf"), control
            )
            suspect = GgufFile(exported.path, label="The released model")

        yield Progress("Checking the model")
        record = suspect.describe(control)
        changes["spend_cap"] = original.spend_cap if record.kind == "api" else None
        changes["operator"] = Preferences.of(workspace).operator or plan.operator
        changes |= {"suspect": record, "control_of": ControlOf(audit=plan.id, kind=kind)}
        sealed = store.seal(
            record.identity,
            lambda new_id, attempt: plan.model_copy(
                update=changes | {"id": new_id, "attempt": attempt, "sealed_at": now()}
            ),
        )
        return (
            yield from carry_out(workspace, sealed, suspect, sealed.max_queries, "budget", control)
        )
