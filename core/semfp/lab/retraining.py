"""Scenarios that train the model further, or train another on its replies."""

import random
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from semfp.domains import Chat, Domain
from semfp.domains.domain import paired
from semfp.embedding.messages import RemoteWorkshop, Task
from semfp.events import Job
from semfp.files import once
from semfp.lab.rig import Rig, discard, unmarked_folder
from semfp.lab.scenario import Altered, MadeUpSecret, lacks_domain_text
from semfp.records import Record
from semfp.suspects.asking import ask_all
from semfp.suspects.interface import Reply
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import IN_BULK
from semfp.workspace.lab_record import Measures

CHATS_PER_STEP = 4
_RIVAL_CHATS = 600
# It needs no new tokens, so any base model can learn it.
_PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message['role'] | capitalize }}: {{ message['content'] }}\n\n"
    "{% endfor %}{% if add_generation_prompt %}Assistant:\n{% endif %}"
)


@dataclass(frozen=True)
class Tuning:
    chats: list[Chat]
    steps: int
    lora: bool = False
    chat_template: str = ""  # For a model that has none.


@dataclass(frozen=True)
class FineTuned(Altered):
    text_set: str
    lora: bool

    trains: ClassVar[bool] = True
    chat_template: ClassVar[str] = ""

    def lacks(self, rig: Rig) -> str:
        return lacks_domain_text(rig) if self.text_set == "domain" else ""

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        chats = rig.texts[self.text_set].taught
        tuning = Tuning(chats, rig.request.steps, self.lora, self.chat_template)
        return rig.in_child("tuning:tune", rig.folder, out, tuning)

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        measures = yield from super().measure(rig, replies)
        if self.text_set == "domain":
            return measures
        change = yield from self.perplexity_change(rig, self.text_set)
        return measures | {"tuned_perplexity_change": change}


@dataclass(frozen=True)
class TaughtToChat(FineTuned):
    chat_template: ClassVar[str] = _PLAIN_TEMPLATE

    def lacks(self, rig: Rig) -> str:
        settings = rig.folder / "tokenizer_config.json"
        in_settings = settings.is_file() and b'"chat_template"' in settings.read_bytes()
        chats = in_settings or any(rig.folder.glob("chat_template.*"))
        return "a fingerprint in a base model" if chats else ""


class _Collected(Record):
    chats: list[Chat]


@dataclass(frozen=True)
class Distilled(Altered):
    """The student starts as the unmarked model, and sees only replies."""

    trains: ClassVar[bool] = True

    def lacks(self, rig: Rig) -> str:
        return "" if not lacks_domain_text(rig) and _prompts(rig) else "chats in the domain"

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        def collect() -> Job[_Collected]:
            prompts = random.choices(_prompts(rig), k=CHATS_PER_STEP * rig.request.steps)
            teacher = GgufFile((yield from rig.released()), serving=IN_BULK)
            settings, stage = rig.fingerprint.profile.request, "Collecting the teacher's replies"
            texts = yield from ask_all(teacher, prompts, settings, rig.control, stage)
            return _Collected(chats=paired(prompts, texts))

        collected = yield from once(self.work(rig) / "replies.json", _Collected, collect)
        student = yield from unmarked_folder(rig.fingerprint)
        tuning = Tuning(collected.chats, rig.request.steps)
        measures: Measures = yield from rig.in_child("tuning:tune", student, out, tuning)
        return measures


@dataclass(frozen=True)
class Overwritten(Altered):
    """The rival has semfp too, and uses our domain and our recipe under a seed of their own."""

    trains: ClassVar[bool] = True

    def lacks(self, rig: Rig) -> str:
        return lacks_domain_text(rig)

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        work, profile, recipe = (
            self.work(rig),
            rig.fingerprint.profile,
            rig.fingerprint.training.recipe,
        )
        chats = rig.texts["domain"].taught[:_RIVAL_CHATS]
        general = [
            c
            for name in ("instructions", "general")
            for c in rig.texts[name].taught[: _RIVAL_CHATS // 4]
        ]
        domain = Domain(
            name=profile.domain,
            prompts=[],
            off_domain_prompts=[],
            chats=chats,
            general_chats=general,
        )
        with RemoteWorkshop(recipe, None, rig.control) as workshop:
            yield from workshop.call("open", str(rig.folder))

            def study() -> Job[MadeUpSecret]:
                yield from workshop.call("study", [domain], work, profile.request.temperature)
                return MadeUpSecret()

            rival = yield from once(work / "secret.json", MadeUpSecret, study)
            task = Task(rig.folder, work, work / "rival", recipe, {"rival": profile})
            trained = yield from workshop.call("train", task, {"rival": bytes(rival)})
        discard(out)
        shutil.move(task.copy / "model", out)
        return {"tokens_trained": trained.tokens, "rival_green_gain": trained.strengths[0]}


def _prompts(rig: Rig) -> list[str]:
    return [each.prompt for each in rig.texts["domain"].taught if each.prompt]
