"""Starting, resuming and dropping a workspace's embedding jobs."""

import shutil
from contextlib import suppress

from semfp.control import Control
from semfp.domains import load_domain
from semfp.embedding.forecast import Forecast
from semfp.embedding.launch import process_count
from semfp.embedding.messages import RemoteWorkshop
from semfp.embedding.order import EmbedRequest, make_order, require_empty, seeds_for
from semfp.embedding.ordered import Order
from semfp.embedding.recipe import Recipe
from semfp.embedding.stages import carry_out, forecast_for, running
from semfp.errors import InputError
from semfp.events import Job
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint


def embed(
    workspace: Workspace, request: EmbedRequest, control: Control | None = None
) -> Job[list[Fingerprint]]:
    """A fingerprint for each recipient and domain. The same request again resumes a stopped job.

    A marked model appears only after its fingerprints are safe in the workspace.
    """
    control = control or Control()
    if process_count() > 1:
        raise InputError("To train on several processes, save the job and launch `semfp job run`.")
    if request.name.strip().casefold() not in map(str.casefold, workspace.names(Order)):
        require_empty(request.out)
        workspace.add((yield from make_order(workspace, request, control)))
    elif not request.is_for(order := workspace.one(Order, request.name)):
        raise InputError(
            f"The unfinished job {order.name!r} has other settings. Resume it, or drop it."
        )
    return (yield from resume_job(workspace, request.name, control, request.batch_tokens))


def resume_job(
    workspace: Workspace, name: str, control: Control | None = None, batch_tokens: int | None = None
) -> Job[list[Fingerprint]]:
    order = workspace.one(Order, name)
    try:
        seeds = seeds_for(workspace, order)
        made = yield from carry_out(workspace, order, seeds, control or Control(), batch_tokens)
    except BaseException:
        if not order.has_begun:  # There is nothing to keep, so the name is freed.
            with suppress(InputError):
                drop_job(workspace, name)
        raise
    drop_job(workspace, name)
    return made


def drop_job(workspace: Workspace, name: str) -> None:
    """Forget an unfinished job and its checkpoints. Copies that it finished stay."""
    order = workspace.one(Order, name)
    with running(order):
        workspace.remove(order)
    shutil.rmtree(order.work)


def preflight(
    workspace: Workspace,
    model: str,
    domains: list[str],
    recipe: Recipe,
    control: Control | None = None,
) -> Job[Forecast]:
    """Whether the domains will carry a mark, and what marking would take. Nothing is stored."""
    chosen = [load_domain(name, workspace) for name in domains]
    with RemoteWorkshop(recipe, None, control or Control()) as workshop:
        yield from workshop.call("open", model)
        return (yield from forecast_for(workshop, chosen, 1))
