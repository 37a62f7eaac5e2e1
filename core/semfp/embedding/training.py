"""Training one copy, from its lessons to its folder. Every process of a cluster runs this."""

from collections.abc import Generator
from pathlib import Path

import torch
from torch import Tensor
from transformers import PreTrainedModel

from semfp.embedding.anatomy import Head
from semfp.embedding.cluster import Cluster
from semfp.embedding.green_rows import GreenRows
from semfp.embedding.lessons import ELSEWHERE, Lessons
from semfp.embedding.loop import Loop
from semfp.embedding.messages import Task, Trained
from semfp.embedding.model_folder import load_model, save_model
from semfp.embedding.objective import Objective
from semfp.embedding.recipe import Recipe
from semfp.embedding.sizing import HEAD_ROWS, Batching
from semfp.embedding.student import Student
from semfp.embedding.syllabus import Syllabus
from semfp.events import Event, Progress
from semfp.watermark.colours import Colouring
from semfp.watermark.profile import derive_colouring
from semfp.watermark.tokens import OwnerTokenizer

_LESSONS_FOR_HEAD_ROWS = 1000


def train_copy(
    task: Task,
    batching: Batching,
    allowed_s: float | None,
    seeds: dict[str, bytes],
    cluster: Cluster,
) -> Generator[Event, None, Trained]:
    tokenizer = OwnerTokenizer((task.model / "tokenizer.json").read_bytes())
    colourings = [derive_colouring(seeds[name], each) for name, each in task.profiles.items()]
    model, lessons = load_model(task.model, "auto"), Lessons(task.work / "lessons")
    student, loop = assemble(model, tokenizer, colourings, lessons, task.recipe, cluster, batching)
    end = yield from loop.run(task.copy / "checkpoint", allowed_s)

    yield Progress("Writing the marked model")
    weights = cluster.gathered(student.trained)
    if cluster.rank == 0:
        _write(student, weights, task.model, task.copy / "model")
    device = f"{cluster.size} × " * (cluster.size > 1) + f"{cluster.device.type} {cluster.dtype}"
    return Trained(device, end.step, end.tokens, end.seconds, end.strengths)


def assemble(
    model: PreTrainedModel,
    tokenizer: OwnerTokenizer,
    colourings: list[Colouring],
    lessons: Lessons,
    recipe: Recipe,
    cluster: Cluster,
    batching: Batching,
) -> tuple[Student, Loop]:
    head = Head.of(model, cluster.device, cluster.dtype)
    syllabus = Syllabus(lessons, len(colourings), recipe)
    if recipe.method == "full":  # It may be the very tensor that training moves.
        head = Head(head.weight.clone(), head.soft_cap)
    vocabulary = len(head.weight)
    colours = [GreenRows(each, tokenizer, vocabulary, cluster.device) for each in colourings]
    tokens = _head_tokens(lessons, syllabus, vocabulary)
    student = Student(model, recipe, tokens, cluster.dtype, cluster.place)
    objective = Objective(head, colours, recipe)
    return student, Loop(student, objective, lessons, syllabus, recipe, cluster, batching)


def _head_tokens(lessons: Lessons, syllabus: Syllabus, vocabulary: int) -> Tensor:
    """Each domain's likeliest tokens. Training the rows of rarer ones would only add noise."""
    chosen = []
    for kind in syllabus.taught.keys() - {ELSEWHERE}:
        popularity = torch.zeros(vocabulary)
        for entry in syllabus.taught[kind][:_LESSONS_FOR_HEAD_ROWS]:
            candidates = lessons.load(entry, torch.device("cpu")).candidates
            popularity[candidates] += 1 / (30 + torch.arange(len(candidates)))
        chosen.append(popularity.topk(min(HEAD_ROWS, vocabulary)).indices)
    tokens: Tensor = torch.cat(chosen).unique()
    return tokens


def _write(student: Student, weights: dict[str, Tensor], source: Path, out: Path) -> None:
    model = load_model(source, "auto")
    student.write_into(model, weights)
    save_model(model, source, out)
