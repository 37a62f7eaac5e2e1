"""The release check: audits, perplexity and hashes of the model that is about to go out."""

import random
from dataclasses import dataclass
from pathlib import Path

from semfp.audit.plan import DEFAULT_ALPHA
from semfp.audit.reference import expectations
from semfp.control import Control
from semfp.domains.domain import Chat, paired
from semfp.embedding.export import export_gguf
from semfp.embedding.messages import RemoteWorkshop, Task
from semfp.embedding.ordered import Order
from semfp.events import Job, Progress
from semfp.records import file_sha256
from semfp.suspects.asking import ask_all
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import IN_BULK
from semfp.watermark.power import Strength
from semfp.watermark.profile import Profile, RequestSettings, derive_colouring
from semfp.watermark.reading import read_replies
from semfp.watermark.scorer import Scorer
from semfp.watermark.sequential import Spending
from semfp.watermark.weights import Statistic
from semfp.workspace import Workspace
from semfp.workspace.entities import ReleaseCheck, SideBySide, Trial

MARKED_REPLIES = 32  # And as many off the domain, and as many again at 4 bits.
UNMARKED_REPLIES = 16
FIRST_AUDIT = Spending(DEFAULT_ALPHA, attempt=1, fingerprints=1)
_SIDE_BY_SIDE = 3


@dataclass(frozen=True, repr=False)
class Candidate:
    profile: Profile
    seed: bytes
    unmarked: list[Chat]


def ask(
    workshop: RemoteWorkshop, prompts: list[str], settings: RequestSettings, which: str
) -> Job[list[Chat]]:
    texts = yield from workshop.call("answer", prompts, settings, f"Asking the {which} model")
    return paired(prompts, texts)


def check_release(
    workspace: Workspace,
    workshop: RemoteWorkshop,
    task: Task,
    candidates: list[Candidate],
    order: Order,
    control: Control,
) -> Job[list[tuple[Strength, ReleaseCheck]]]:
    model, settings = task.copy / "model", candidates[0].profile.request
    prompts = [_prompts(workspace, each) for each in candidates]
    asked = [prompt for lists in prompts for each in lists for prompt in each]
    answers = iter((yield from ask(workshop, asked, settings, "marked")))
    *inside, outside = yield from workshop.call("perplexities", task.work, len(candidates))
    yield Progress("Hashing the marked model")
    files = {path.name: file_sha256(path, control.checkpoint) for path in sorted(model.iterdir())}
    quantised = task.copy / "Q4_0.gguf"
    if candidates[0].profile.reference_sha256:  # Else it is of a family that cannot be converted.
        checkout = order.llama_cpp
        for _ in export_gguf(model, "Q4_0", quantised, control, overwrite=True, llama_cpp=checkout):
            yield Progress("Quantising to 4 bits")

    results = []
    for candidate, lists, perplexity in zip(candidates, prompts, inside, strict=True):
        marked, elsewhere = ([next(answers) for _ in each] for each in lists)
        samples = [marked, candidate.unmarked, elsewhere]
        if quantised.exists():
            samples.append((yield from _ask_file(quantised, lists[0], settings, control)))
        strength, trials = yield from _score(workspace, candidate, samples, control)
        side_by_side = [
            SideBySide(prompt=before.prompt, before=before.response, after=after.response)
            for before, after in zip(candidate.unmarked[:_SIDE_BY_SIDE], marked, strict=False)
        ]
        check = ReleaseCheck(
            marked=trials[0],
            unmarked=trials[1],
            off_domain=trials[2],
            quantised=trials[3] if quantised.exists() else None,
            perplexity_inside=perplexity,
            perplexity_outside=outside,
            samples=side_by_side,
            files=files,
        )
        results.append((strength, check))
    return results


def _prompts(workspace: Workspace, candidate: Candidate) -> tuple[list[str], list[str]]:
    """In the domain, starting with those that the unmarked model answered; and off it."""
    pool, elsewhere = (
        random.sample(prompts, len(prompts))
        for prompts in (
            workspace.prompts(candidate.profile.prompt_pool_sha256),
            workspace.prompts(candidate.profile.off_domain_prompts_sha256),
        )
    )
    inside = list(dict.fromkeys([*(chat.prompt for chat in candidate.unmarked), *pool]))
    return inside[:MARKED_REPLIES], elsewhere[:MARKED_REPLIES]


def _ask_file(
    path: Path, prompts: list[str], settings: RequestSettings, control: Control
) -> Job[list[Chat]]:
    model = GgufFile(path, serving=IN_BULK)
    texts = yield from ask_all(model, prompts, settings, control, "Asking the 4-bit model")
    return paired(prompts, texts)


def _score(
    workspace: Workspace, candidate: Candidate, samples: list[list[Chat]], control: Control
) -> Job[tuple[Strength, list[Trial]]]:
    """Each sample as a first audit would score it. The first also gives the strength."""
    profile = candidate.profile
    tokenizer, table = workspace.tokenizer(profile), workspace.weight_table(profile)
    colouring = derive_colouring(candidate.seed, profile)
    statistic: Statistic = "model" if profile.reference_sha256 else "table"
    readings = [
        read_replies(tokenizer, [c.prompt for c in chats], [c.response for c in chats])
        for chats in samples
    ]
    trials = []
    with expectations(workspace, profile, statistic, control) as expect:
        for done, (chats, read) in enumerate(zip(samples, readings, strict=True)):
            scorer, curve = Scorer(table, statistic, colouring), list[float]()
            for chat, reading in zip(chats, read, strict=True):
                share = done + len(curve) / len(chats)
                yield Progress("Scoring the release check", share, len(samples))
                scorer.add([reading], [expect(chat.prompt, reading)])
                curve.append(scorer.score().z)
            crossed = (n for n, z in enumerate(curve, 1) if z >= FIRST_AUDIT.boundary(n))
            trials.append(Trial(z=curve, detected_at=next(crossed, None)))
    by_table = Scorer(table, "table", colouring)
    by_table.add(readings[0])
    table_score = by_table.score()
    strength = Strength(
        replies=len(readings[0]),
        tokens=sum(len(reading.tokens) for reading in readings[0]),
        usable_pairs=table_score.usable_pairs,
        z={"table": table_score.z, statistic: trials[0].z[-1]},
    )
    return strength, trials
