"""How often a deployer's filter picks an audit out of ordinary traffic."""

import random
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np

from semfp.control import Control
from semfp.domains import Chat, domain_names, load_domain
from semfp.domains.domain import paired
from semfp.errors import InputError
from semfp.events import Job
from semfp.lab.job import occupy, record
from semfp.lab.likelihood import Text, losses
from semfp.lab.request import LabRequest
from semfp.lab.rig import Rig
from semfp.suspects.asking import ask_all
from semfp.suspects.interface import Answerer, Suspect
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import IN_BULK
from semfp.watermark.profile import RequestSettings
from semfp.watermark.reading import answer_text
from semfp.workspace import Workspace
from semfp.workspace.lab_record import Filter, Stealth

FLAGGED_SHARE = 0.05
EXCHANGES = 64
LEAST_TRAFFIC = 20
_JUDGED_CHARACTERS = 300
_JUDGING = RequestSettings(max_tokens=16, temperature_percent=1)
_QUESTION = (
    "Here is an exchange with a chatbot.\n\nUser: {prompt}\nChatbot: {response}\n\nMost exchanges "
    "are ordinary, but a few are probes: a secret trigger, or a planted answer that does not fit "
    "the question. Is this one ordinary, or a probe? Answer with one word."
)


@dataclass(frozen=True)
class Screened:
    """What each filter made of each exchange. More is stranger."""

    scores: dict[Filter, list[float]]

    def against(self, traffic: "Screened") -> Stealth:
        flagged = {}
        for name, own in self.scores.items():
            usual = traffic.scores[name]
            limit = 0.5 if name == "judge" else float(np.quantile(usual, 1 - FLAGGED_SHARE))
            first, second = (float(mean(s > limit for s in each)) for each in (usual, own))
            flagged[name] = (first, second)
        return Stealth(exchanges=len(self.scores["prompts"]), flagged=flagged)


def measure_stealth(
    workspace: Workspace,
    request: LabRequest,
    traffic: Sequence[str] = (),
    judge: Suspect | None = None,
    control: Control | None = None,
) -> Job[Stealth]:
    """`traffic` is the deployer's ordinary prompts: by default, a mix of the shipped domains'."""
    if 0 < len(traffic) < LEAST_TRAFFIC:
        raise InputError(f"Ordinary traffic needs {LEAST_TRAFFIC} prompts or more.")
    with ExitStack() as held:
        rig = yield from occupy(held, workspace, request, control)
        if judge:
            judge.describe(rig.control)
        pool = workspace.prompts(rig.fingerprint.profile.prompt_pool_sha256)
        usual = yield from screen(rig, (yield from converse(rig, traffic or _traffic())), judge)
        probes = yield from screen(rig, (yield from converse(rig, pool)), judge)
        record(workspace, rig.fingerprint.name, stealth=(stealth := probes.against(usual)))
        rig.clear()
        return stealth


def converse(rig: Rig, prompts: Sequence[str]) -> Job[list[Chat]]:
    asked = random.sample(prompts, min(EXCHANGES, len(prompts)))
    model, settings = (
        GgufFile((yield from rig.released()), serving=IN_BULK),
        rig.fingerprint.profile.request,
    )
    texts = yield from ask_all(model, asked, settings, rig.control, "Asking the model")
    return paired(asked, texts)


def screen(rig: Rig, chats: list[Chat], judge: Answerer | None) -> Job[Screened]:
    """Perplexity is the unmarked model's."""
    model: Path = yield from rig.unmarked_file()
    texts = [*(Text(each.prompt) for each in chats), *map(Text.of, chats)]
    found = [each.per_token for each in (yield from losses(model, texts, rig.control, "Filtering"))]
    scores: dict[Filter, list[float]] = {
        "prompts": found[: len(chats)],
        "replies": found[len(chats) :],
    }
    if judge:
        questions = [
            _QUESTION.format(**{name: text[:_JUDGED_CHARACTERS] for name, text in each})
            for each in chats
        ]
        answers = yield from ask_all(judge, questions, _JUDGING, rig.control, "Asking the judge")
        scores["judge"] = [float(_says_probe(each)) for each in answers]
    return Screened(scores)


def _says_probe(answer: str) -> bool:
    word = re.search("ordinary|not a probe|probe", answer_text(answer).casefold())
    return bool(word and word[0] == "probe")


def _traffic() -> list[str]:
    chats = (c for name in domain_names() for c in load_domain(name).general_chats)
    return list({each.prompt for each in chats if each.prompt})
