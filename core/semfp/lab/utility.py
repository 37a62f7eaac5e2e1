"""What the mark cost: perplexity and multiple-choice accuracy, before and after."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from statistics import mean

from semfp.control import Control
from semfp.domains.own import read_chats
from semfp.errors import InputError
from semfp.events import Job
from semfp.lab.job import occupy, record
from semfp.lab.likelihood import Text, losses, perplexities
from semfp.lab.request import LabRequest
from semfp.lists.questions import Question, read_questions
from semfp.workspace import Workspace
from semfp.workspace.lab_record import Utility

_MOST_TEXTS = 50  # Of each file.
_QUESTIONS = Path(str(files("semfp_resources"))) / "lab" / "questions.jsonl"


def measure_utility(
    workspace: Workspace,
    request: LabRequest,
    texts: Sequence[Path] = (),
    questions: Path | None = None,
    control: Control | None = None,
) -> Job[Utility]:
    """With no `texts`, perplexity is that of the text which training held out."""
    asked = read_questions(questions or _QUESTIONS)
    sets = {path.name: read_chats(path)[:_MOST_TEXTS] for path in texts}
    if len(sets) < len(texts):
        raise InputError("Two of the files have the same name.")
    if empty := [name for name, chats in sets.items() if not chats]:
        raise InputError(f"{empty[0]} holds no text.")
    with ExitStack() as held:
        rig = yield from occupy(held, workspace, request, control)
        measured, accuracies = [], []
        for model in ((yield from rig.unmarked_file()), (yield from rig.released())):
            measured.append((yield from perplexities(model, list(sets.values()), rig.control)))
            accuracies.append((yield from accuracy(model, asked, rig.control)))
        check = rig.fingerprint.check
        held_out = {"in the domain": check.perplexity_inside, "elsewhere": check.perplexity_outside}
        utility = Utility(
            perplexities=dict(zip(sets, zip(*measured, strict=True), strict=True)) or held_out,
            questions=len(asked),
            accuracy=(accuracies[0], accuracies[1]),
        )
        record(workspace, rig.fingerprint.name, utility=utility)
        rig.clear()
        return utility


def accuracy(model: Path, questions: list[Question], control: Control) -> Job[float]:
    """The model's answer is the choice that it finds likeliest."""
    texts = [
        Text(f" {choice}", f"Question: {each.question}\nAnswer:")
        for each in questions
        for choice in each.choices
    ]
    found = iter((yield from losses(model, texts, control, "Answering questions")))
    nats = ([next(found).nats for _ in each.choices] for each in questions)
    right = (own.index(min(own)) == each.answer for own, each in zip(nats, questions, strict=True))
    return float(mean(right))
