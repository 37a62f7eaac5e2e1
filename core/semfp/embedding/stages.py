"""Carrying out an order: study the model, freeze the profiles, then train in their colours.

Each stage leaves its result in the order's work folder, so a job that is killed goes on from there.
"""

import random
import shutil
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import semfp
from semfp.control import Control
from semfp.domains import Chat, Domain
from semfp.domains.pool import grow_pool
from semfp.embedding.export import UnsupportedFamilyError, export_gguf
from semfp.embedding.forecast import SAMPLE_CHATS, Forecast
from semfp.embedding.messages import RemoteWorkshop, Task
from semfp.embedding.ordered import Copy, Order
from semfp.embedding.release import UNMARKED_REPLIES, Candidate, ask, check_release
from semfp.errors import InputError
from semfp.events import Job, Notice, Progress, Step
from semfp.files import exclusively, flush_to_disk, once
from semfp.records import Record, Sha256, now
from semfp.turns import take_turn
from semfp.watermark.profile import Profile, RequestSettings, derive_commitment
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint, Training

REQUEST = RequestSettings(max_tokens=200, temperature_percent=70)


class _Prepared(Record):
    """What the unmarked model wrote, and its copy."""

    model_folder: str
    domains: list[Domain]
    references: list[Sha256]
    unmarked: list[list[Chat]]  # For each domain, its replies to some audit prompts.


class _Studied(Record):
    weight_tables: list[Sha256]


def carry_out(
    workspace: Workspace,
    order: Order,
    seeds: dict[str, bytes],
    control: Control,
    batch_tokens: int | None,
) -> Job[list[Fingerprint]]:
    made: list[Fingerprint] = []
    with (
        running(order),
        (yield from take_turn(workspace.home, control)),
        RemoteWorkshop(order.recipe, batch_tokens, control) as workshop,
    ):
        path = order.work / "prepared.json"
        is_resumed = path.exists()
        prepare = partial(_prepare, workspace, order, workshop, control)
        prepared = yield from once(path, _Prepared, prepare)
        if is_resumed:  # The same files as before, even if the Hub has newer ones.
            yield from workshop.call("open", prepared.model_folder)
        study = partial(_study, workspace, order, prepared, workshop)
        studied = yield from once(order.work / "studied.json", _Studied, study)
        for number, copy in enumerate(order.copies, 1):
            if len(order.copies) > 1:
                yield Step(number, len(order.copies), f"The copy for {copy.recipient}")
            folder = order.work / f"copy-{number}"
            ids = {mark.id for mark in copy.marks}
            if not any(each.id in ids for each in workspace.fingerprints()):
                profiles = _freeze(workspace, order, copy, prepared, studied)
                task = Task(Path(prepared.model_folder), order.work, folder, order.recipe, profiles)
                yield from _mark(workspace, order, copy, task, prepared, seeds, workshop, control)
            made += [each for each in workspace.fingerprints() if each.id in ids]
            _release(folder, order.folder_for(copy))
        yield from workshop.call("dismiss")
    return made


def running(order: Order) -> AbstractContextManager[None]:
    return exclusively(order.work / "lock", f"The job {order.name!r} is running already.")


def _prepare(
    workspace: Workspace, order: Order, workshop: RemoteWorkshop, control: Control
) -> Job[_Prepared]:
    folder = yield from workshop.call("open", order.model)
    outlook = yield from forecast_for(workshop, order.domains, len(order.copies))
    yield Notice("\n".join(outlook.describe()))
    outlook.require_hope(shutil.disk_usage(order.work).free)
    references = yield from _keep_reference(workspace, order, folder, control)
    domains, unmarked = [], []
    for domain in order.domains:
        domain = yield from _answered(workshop, domain, domain.unanswered)
        if order.grows_pool and not domain.private_prompts:
            domain = yield from grow_pool(domain, partial(workshop.call, "write_prompts"))
        prompts = random.sample(domain.prompts, min(UNMARKED_REPLIES, len(domain.prompts)))
        domains.append(domain)
        unmarked.append((yield from ask(workshop, prompts, REQUEST, "unmarked")))
    return _Prepared(
        model_folder=str(folder), domains=domains, references=references, unmarked=unmarked
    )


def forecast_for(workshop: RemoteWorkshop, domains: list[Domain], copies: int) -> Job[Forecast]:
    sampled = []
    for domain in domains:
        lacking = domain.unanswered[: max(0, SAMPLE_CHATS - len(domain.chats))]
        sampled.append((yield from _answered(workshop, domain, lacking)))
    outlook: Forecast = yield from workshop.call("forecast", sampled, copies, REQUEST.temperature)
    return outlook


def _answered(workshop: RemoteWorkshop, domain: Domain, prompts: list[str]) -> Job[Domain]:
    answers = yield from ask(workshop, prompts, REQUEST, "unmarked")
    chats = domain.chats + [each for each in answers if each.response.strip()]
    if len(chats) < 2:
        raise InputError(f"The model gives no answers to the prompts of {domain.name}.")
    return domain.model_copy(update={"chats": chats})


def _keep_reference(
    workspace: Workspace, order: Order, folder: Path, control: Control
) -> Job[list[str]]:
    """A GGUF copy of the unmarked model, for stronger weights and for the control."""
    copy, checkout = order.work / "reference.gguf", order.llama_cpp
    try:
        for _ in export_gguf(folder, "Q8_0", copy, control, overwrite=True, llama_cpp=checkout):
            yield Progress("Keeping a copy of the unmarked model")
    except UnsupportedFamilyError:  # Its audits will use table weights.
        return []
    return [workspace.add_reference(copy)]


def _study(
    workspace: Workspace, order: Order, prepared: _Prepared, workshop: RemoteWorkshop
) -> Job[_Studied]:
    tables = yield from workshop.call("study", prepared.domains, order.work, REQUEST.temperature)
    return _Studied(weight_tables=[workspace.put_blob(table) for table in tables])


def _freeze(
    workspace: Workspace, order: Order, copy: Copy, prepared: _Prepared, studied: _Studied
) -> dict[str, Profile]:
    tokenizer = workspace.put_blob(Path(prepared.model_folder, "tokenizer.json").read_bytes())
    return {
        mark.id: Profile(
            scheme=1,
            green_per_256=order.recipe.green_per_256,
            domain=domain.name,
            recipient=copy.recipient,
            request=REQUEST,
            tokenizer_sha256=tokenizer,
            prompt_pool_sha256=workspace.put_prompts(domain.prompts),
            off_domain_prompts_sha256=workspace.put_prompts(domain.off_domain_prompts),
            weight_table_sha256=table,
            reference_sha256=prepared.references,
        )
        for mark, domain, table in zip(
            copy.marks, prepared.domains, studied.weight_tables, strict=True
        )
    }


def _mark(
    workspace: Workspace,
    order: Order,
    copy: Copy,
    task: Task,
    prepared: _Prepared,
    seeds: dict[str, bytes],
    workshop: RemoteWorkshop,
    control: Control,
) -> Job[None]:
    trained = yield from workshop.call("train", task, {name: seeds[name] for name in task.profiles})
    candidates = [
        Candidate(profile, seeds[name], unmarked)
        for (name, profile), unmarked in zip(task.profiles.items(), prepared.unmarked, strict=True)
    ]
    checks = yield from check_release(workspace, workshop, task, candidates, order, control)
    for file in (task.copy / "model").iterdir():
        flush_to_disk(file)
    fingerprints = [
        Fingerprint(
            name=mark.name,
            id=mark.id,
            key=order.key,
            created_at=now(),
            profile=each.profile,
            commitment=derive_commitment(each.seed, each.profile),
            base_model=order.model,
            marked_folder=str(order.folder_for(copy)),
            training=Training(
                recipe=order.recipe,
                software=semfp.SOFTWARE,
                device=trained.device,
                steps=trained.steps,
                tokens=trained.tokens,
                seconds=trained.seconds,
                green_gain=trained.strengths[at],
                private_prompts=prepared.domains[at].private_prompts,
                strength=strength,
            ),
            check=check,
        )
        for at, (mark, each, (strength, check)) in enumerate(
            zip(copy.marks, candidates, checks, strict=True)
        )
    ]
    workspace.add(*fingerprints)


def _release(folder: Path, out: Path) -> None:
    if folder.exists():
        out.mkdir(parents=True, exist_ok=True)
        for file in folder.glob("model/*"):
            shutil.move(file, out / file.name)
        shutil.rmtree(folder)
