"""An embedding that is prepared here and run on a server, which needs no workspace or keyring."""

import shutil
from pathlib import Path

from pydantic import Field

from semfp.child import in_child
from semfp.control import Control
from semfp.embedding.launch import is_follower
from semfp.embedding.order import EmbedRequest, make_order, require_empty, seeds_for
from semfp.embedding.ordered import Order
from semfp.embedding.stages import carry_out
from semfp.errors import InputError
from semfp.events import Job, run
from semfp.files import prepare_output
from semfp.keys.passphrase import require_long_enough
from semfp.records import Record, Sha256
from semfp.transfer.bundle import bundle_parts
from semfp.transfer.sealed import SUFFIX, read_sealed, write_sealed
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint

_PART = "job.json"


class _PortableJob(Record):
    order: Order
    seeds: dict[str, Sha256] = Field(repr=False)  # By fingerprint id. The key stays behind.


def save_job(
    workspace: Workspace,
    request: EmbedRequest,
    out: Path,
    passphrase: str,
    control: Control | None = None,
    *,
    overwrite: bool = False,
) -> Job[Path]:
    out = prepare_output(out, overwrite=overwrite)
    require_long_enough(passphrase)
    order = yield from make_order(workspace, request, control or Control())
    seeds = {name: seed.hex() for name, seed in seeds_for(workspace, order).items()}
    job = _PortableJob(order=order, seeds=seeds)
    write_sealed(out, "job", passphrase, {_PART: job.stored().encode()})
    return out


def run_job(
    file: Path,
    passphrase: str,
    out: Path,
    control: Control | None = None,
    *,
    model: str = "",
    batch_tokens: int | None = None,
) -> Job[tuple[list[Fingerprint], Path] | None]:
    """Returns the fingerprints and the hand-over file that takes them home. It may be run again.

    Under `accelerate launch`, every process but the first only trains, and returns None.
    """
    control = control or Control()
    with read_sealed(file, passphrase, "job") as sealed:
        job = sealed.record(_PART, _PortableJob)
    seeds = {name: bytes.fromhex(seed) for name, seed in job.seeds.items()}
    if is_follower():
        run(in_child("semfp.embedding.workshop:follow", seeds, control=control))
        return None

    out = out.expanduser().resolve()
    order = job.order.model_copy(update={"out": str(out), "model": model or job.order.model})
    result = prepare_output(out.with_name(f"{out.name}-fingerprints{SUFFIX}"))
    if not order.work.exists():
        require_empty(out)
    workspace = Workspace(order.work / "workspace")
    try:
        fingerprints = yield from carry_out(workspace, order, seeds, control, batch_tokens)
    except InputError:
        if not order.has_begun:
            shutil.rmtree(order.work)
        raise
    seeded = [(each, seeds[each.id]) for each in fingerprints]
    write_sealed(result, "hand-over", passphrase, bundle_parts(workspace, seeded, with_models=True))
    shutil.rmtree(order.work)
    return fingerprints, result
