"""Turning a request to embed into an order."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from semfp.control import Control
from semfp.domains import Domain, load_domain
from semfp.domains.pool import connected_writer, grow_pool
from semfp.embedding.ordered import Copy, Mark, Order, slug
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.events import Job, Notice
from semfp.files import require_writable_parent
from semfp.suspects.interface import Suspect
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint

MAX_DOMAINS = 8
MAX_RECIPIENTS = 1000

# Who writes the audit prompts: the unmarked model if it can, nobody, or a connected model.
Pool = Literal["private", "public"] | Suspect


@dataclass(frozen=True, kw_only=True)
class EmbedRequest:
    name: str
    key: str
    model: str  # A folder, or a Hugging Face id.
    out: Path  # With several recipients, it holds a folder for each.
    domains: Sequence[str] = ("french",)  # Each gets its own fingerprint, in the one model.
    recipients: Sequence[str] = ()  # Each gets its own copy.
    recipe: Recipe = field(default_factory=Recipe)
    pool: Pool = "private"
    llama_cpp: Path | None = None  # A checkout, for a family that semfp cannot convert to GGUF.
    batch_tokens: int | None = None  # By default, as many as fit.

    def is_for(self, order: Order) -> bool:
        asked = (self.key.strip().casefold(), self.model, _resolved(self.out), self.recipe)
        return (
            asked == (order.key.casefold(), order.model, Path(order.out), order.recipe)
            and _recipients(self) == [copy.recipient for copy in order.copies]
            and _domain_names(self) == [domain.name.casefold() for domain in order.domains]
        )


def make_order(workspace: Workspace, request: EmbedRequest, control: Control) -> Job[Order]:
    name = workspace.require_unused_name(Order, request.name)
    domains = [load_domain(each, workspace) for each in _domain_names(request)]
    copies = _copies(workspace, name, domains, _recipients(request))
    key = workspace.key(request.key).name
    for index, domain in enumerate(domains):
        if request.pool == "private":
            domains[index] = _with_earlier_pool(workspace, request.model, domain)
        elif request.pool != "public":
            domains[index] = yield from grow_pool(domain, connected_writer(request.pool, control))
            if not domains[index].private_prompts:
                raise InputError(f"The connected model wrote no usable prompts for {domain.name}.")
            yield Notice(f"It wrote {domains[index].private_prompts:,} prompts for {domain.name}.")
    return Order(
        name=name,
        key=key,
        model=request.model,
        out=str(_resolved(request.out)),
        domains=domains,
        copies=copies,
        recipe=request.recipe,
        grows_pool=request.pool == "private",
        llama_cpp=str(_resolved(request.llama_cpp)) if request.llama_cpp else "",
    )


def seeds_for(workspace: Workspace, order: Order) -> dict[str, bytes]:
    """By fingerprint id."""
    return {m.id: workspace.seed(order.key, m.id) for copy in order.copies for m in copy.marks}


def require_empty(folder: Path) -> None:
    folder = _resolved(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new or empty folder.")
    require_writable_parent(folder)


def _resolved(path: Path) -> Path:
    return path.expanduser().resolve()


def _domain_names(request: EmbedRequest) -> list[str]:
    names = list(dict.fromkeys(each.strip().casefold() for each in request.domains))
    if not 1 <= len(names) <= MAX_DOMAINS:
        raise InputError(f"Choose from 1 to {MAX_DOMAINS} domains.")
    return names


def _recipients(request: EmbedRequest) -> list[str]:
    recipients = [each.strip() for each in request.recipients if each.strip()] or [""]
    if len(recipients) > MAX_RECIPIENTS:
        raise InputError(f"One job makes at most {MAX_RECIPIENTS:,} copies.")
    if len(recipients) > 1 and len(set(filter(None, map(slug, recipients)))) < len(recipients):
        raise InputError("Each recipient needs a name that differs in its letters or digits.")
    return recipients


def _copies(
    workspace: Workspace, name: str, domains: list[Domain], recipients: list[str]
) -> list[Copy]:
    reserved = {
        mark.name.casefold(): order.name
        for order in workspace.all(Order)
        for copy in order.copies
        for mark in copy.marks
    }

    def mark(recipient: str, domain: Domain) -> Mark:
        parts = [name, slug(recipient) * (len(recipients) > 1), domain.name * (len(domains) > 1)]
        own = workspace.require_unused_name(Fingerprint, "-".join(filter(None, parts)))
        if job := reserved.get(own.casefold()):
            raise InputError(f"The unfinished job {job!r} will make a fingerprint named {own!r}.")
        return Mark(name=own, id=os.urandom(16).hex())

    return [Copy(recipient=r, marks=[mark(r, domain) for domain in domains]) for r in recipients]


def _with_earlier_pool(workspace: Workspace, model: str, domain: Domain) -> Domain:
    """Copies of one model share their prompts, so that one audit can test them all."""
    for earlier in workspace.fingerprints():
        private = earlier.training.private_prompts
        if private and (earlier.base_model, earlier.profile.domain) == (model, domain.name):
            prompts = workspace.prompts(earlier.profile.prompt_pool_sha256)
            return domain.model_copy(update={"prompts": prompts, "private_prompts": private})
    return domain
