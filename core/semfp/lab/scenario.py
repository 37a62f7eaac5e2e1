"""One thing that a deployer might do: the steps from a model folder to something that answers."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from semfp.domains import Chat
from semfp.events import Job
from semfp.files import once
from semfp.lab.likelihood import perplexities
from semfp.lab.rig import Rig, discard
from semfp.records import Record, Sha256, sha256
from semfp.suspects.interface import Answerer, Reply
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.serving import AS_ASKED, Serving
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import Measures

_REPLIES_MEASURED = 16


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str

    trains: ClassVar[bool] = False

    def lacks(self, rig: Rig) -> str:
        """What it needs and does not have, if anything."""
        return ""

    def terms(self, rig: Rig) -> str:
        """A hash of the settings that its result depends on. Under others it is run again."""
        return ""

    def audited(self, rig: Rig) -> Fingerprint:
        return rig.fingerprint

    def deploy(self, rig: Rig) -> Job[Answerer]:
        """What takes time to make is kept in `work`, so that a stopped run goes on."""
        raise NotImplementedError

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        """How far it changed the model or the text."""
        raise NotImplementedError

    def note(self, rig: Rig) -> str:
        return ""

    def work(self, rig: Rig) -> Path:
        (folder := rig.work / self.name).mkdir(exist_ok=True)
        return folder


@dataclass(frozen=True)
class Served(Scenario):
    """The weights stay as they are."""

    serving: Serving = AS_ASKED

    def deploy(self, rig: Rig) -> Job[Answerer]:
        return served((yield from rig.released()), self.serving)

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        chats = [Chat(prompt=r.prompt, response=r.text) for r in replies[:_REPLIES_MEASURED]]
        (perplexity,) = yield from perplexities((yield from rig.released()), [chats], rig.control)
        return {"reply_perplexity": perplexity}


class MadeUpSecret(Record):
    """A deployer's or a rival's, for one scenario. It protects nothing."""

    hex: Sha256 = Field(default_factory=lambda: os.urandom(32).hex())

    def __bytes__(self) -> bytes:
        return bytes.fromhex(self.hex)


class _Built(Record):
    measures: Measures


@dataclass(frozen=True)
class Altered(Scenario):
    """The weights change."""

    def terms(self, rig: Rig) -> str:
        return sha256(f"{rig.texts_digest} {rig.request.steps * self.trains}".encode())

    def build(self, rig: Rig, out: Path) -> Job[Measures]:
        """Write the GGUF file."""
        folder = out.with_name("model")
        measures = yield from self.alter(rig, folder)
        yield from rig.export(folder, "Q8_0", out)
        discard(folder)
        return measures

    def alter(self, rig: Rig, out: Path) -> Job[Measures]:
        """Write the model folder."""
        raise NotImplementedError

    def deploy(self, rig: Rig) -> Job[Answerer]:
        yield from self._built(rig)
        return served(self._file(rig))

    def measure(self, rig: Rig, replies: list[Reply]) -> Job[Measures]:
        built = yield from self._built(rig)
        change = yield from self.perplexity_change(rig, "domain")
        return built.measures | {"perplexity_change": change}

    def perplexity_change(self, rig: Rig, text_set: str) -> Job[float]:
        text_set = text_set if text_set in rig.texts else "instructions"
        before = yield from rig.released_perplexity(text_set)
        chats = rig.texts[text_set].held_out
        (after,) = yield from perplexities(self._file(rig), [chats], rig.control)
        return after / before - 1

    def _built(self, rig: Rig) -> Job[_Built]:
        def build() -> Job[_Built]:
            return _Built(measures=(yield from self.build(rig, self._file(rig))))

        return once(self.work(rig) / "built.json", _Built, build)

    def _file(self, rig: Rig) -> Path:
        return self.work(rig) / "model.gguf"


def served(path: Path, serving: Serving = AS_ASKED) -> Answerer:
    """Most of the lab's audits end early, so few replies are begun ahead of need."""
    return GgufFile(path, serving=replace(serving, widening=0.75))


def lacks_domain_text(rig: Rig) -> str:
    return "" if "domain" in rig.texts else "text in the domain"
