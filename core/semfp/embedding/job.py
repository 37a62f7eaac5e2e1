"""The embedding job: study the model, freeze the profile, then train in the colours it gives."""

import os
import tempfile
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.reference import expectations
from semfp.child import Child
from semfp.control import Control
from semfp.domains import Chat, Domain, load_domain
from semfp.embedding.export import export_gguf
from semfp.embedding.messages import Trained
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.events import Event, Job, Progress
from semfp.files import require_writable_parent
from semfp.records import now, well_formed
from semfp.watermark.power import Strength
from semfp.watermark.profile import (
    Profile,
    RequestSettings,
    derive_colour_key,
    derive_colouring,
    derive_commitment,
)
from semfp.watermark.reading import read_replies
from semfp.watermark.scorer import Scorer
from semfp.watermark.weights import Statistic
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint, Training

GREEN_PER_256 = 64  # γ = 0.25
_REQUEST = RequestSettings(max_tokens=200, temperature_percent=70)


@dataclass(frozen=True, kw_only=True)
class EmbedRequest:
    name: str
    key: str
    model: str  # A folder, or a Hugging Face id.
    out: Path
    domain: str = "french"
    recipient: str = ""  # Whom this copy is for.
    recipe: Recipe = field(default_factory=Recipe)


def embed(
    workspace: Workspace, request: EmbedRequest, control: Control | None = None
) -> Job[Fingerprint]:
    """The marked model appears at `out` only after its fingerprint is safe in the workspace."""
    control = control or Control()
    name = workspace.require_unused_name(Fingerprint, request.name)
    domain = load_domain(request.domain)
    out = _prepare_folder(request.out)
    fingerprint_id = os.urandom(16).hex()
    seed = workspace.seed(request.key, fingerprint_id)

    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".semfp-") as scratch:
        draft = Path(scratch, "model")
        arguments = (request.model, domain, request.recipe, _REQUEST, draft)
        with Child("semfp.embedding.trainer:train", *arguments, control=control) as child:
            folder = (yield from _next_message(child)).folder
            references = yield from _keep_reference(workspace, folder, control)
            table = (yield from _next_message(child)).weight_table
            profile = _freeze(workspace, request, domain, folder, table, references)
            colours = (derive_colour_key(seed, profile), profile.green_per_256)
            trained: Trained = yield from _next_message(child, colours)

        strength = yield from _measure(workspace, profile, seed, trained.samples, control)
        fingerprint = Fingerprint(
            name=name,
            id=fingerprint_id,
            key=workspace.key(request.key).name,
            created_at=now(),
            profile=profile,
            commitment=derive_commitment(seed, profile),
            base_model=request.model,
            marked_folder=str(out),
            training=Training(
                recipe=request.recipe,
                device=trained.device,
                steps=trained.steps,
                tokens=trained.tokens,
                seconds=trained.seconds,
                strength=strength,
            ),
        )
        workspace.add_fingerprint(fingerprint)
        out.mkdir(exist_ok=True)
        for file in draft.iterdir():
            file.replace(out / file.name)
    return fingerprint


def describe_result(workspace: Workspace, fingerprint: Fingerprint) -> str:
    estimates = estimate(workspace, AuditRequest(fingerprint=fingerprint.name))
    lines = [f"The marked model is in {fingerprint.marked_folder}."]
    return "\n".join(lines + [each.describe() for each in estimates])


def _prepare_folder(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new or empty folder.")
    require_writable_parent(folder)
    return folder


def _next_message(child: Child, answer: object = None) -> Generator[Event, None, Any]:
    """Pass the child's events on, until it has something else to say."""
    while isinstance(message := child.send(answer), Event):
        answer = None
        yield message
    return message


def _keep_reference(workspace: Workspace, folder: Path, control: Control) -> Job[list[str]]:
    """A GGUF copy of the unmarked model, for stronger weights and for the control."""
    with tempfile.TemporaryDirectory(dir=workspace.home) as scratch:
        copy = Path(scratch, "reference.gguf")
        try:
            for _ in export_gguf(folder, "Q8_0", copy, control):
                yield Progress("Keeping a copy of the unmarked model")
        except InputError:  # Another architecture: its audits will use table weights.
            return []
        return [workspace.add_reference(copy)]


def _freeze(
    workspace: Workspace,
    request: EmbedRequest,
    domain: Domain,
    folder: Path,
    table: bytes,
    references: list[str],
) -> Profile:
    return Profile(
        scheme=1,
        green_per_256=GREEN_PER_256,
        domain=domain.name,
        recipient=well_formed(request.recipient.strip()),
        request=_REQUEST,
        tokenizer_sha256=workspace.put_blob((folder / "tokenizer.json").read_bytes()),
        prompt_pool_sha256=workspace.put_prompts(domain.prompts),
        off_domain_prompts_sha256=workspace.put_prompts(domain.off_domain_prompts),
        weight_table_sha256=workspace.put_blob(table),
        reference_sha256=references,
    )


def _measure(
    workspace: Workspace, profile: Profile, seed: bytes, samples: list[Chat], control: Control
) -> Job[Strength]:
    prompts = [chat.prompt for chat in samples]
    readings = read_replies(workspace.tokenizer(profile), prompts, [c.response for c in samples])
    table, colouring = workspace.weight_table(profile), derive_colouring(seed, profile)
    statistics: list[Statistic] = ["table", "model"] if profile.reference_sha256 else ["table"]
    scores = {}
    for statistic in statistics:
        scorer = Scorer(table, statistic, colouring)
        with expectations(workspace, profile, statistic, control) as expect:
            for done, (prompt, reading) in enumerate(zip(prompts, readings, strict=True)):
                if statistic == "model":
                    yield Progress("Measuring the fingerprint's strength", done, len(prompts))
                scorer.add([reading], [expect(prompt, reading)])
        scores[statistic] = scorer.score()
    return Strength(
        replies=len(samples),
        tokens=sum(len(reading.tokens) for reading in readings),
        usable_pairs=scores["table"].usable_pairs,
        z={statistic: score.z for statistic, score in scores.items()},
    )
