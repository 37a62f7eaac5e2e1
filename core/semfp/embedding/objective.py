"""From the student's final states to the loss, a chunk of positions at a time.

Each chunk's gradient is taken at once and its logits are dropped, so the logits of a whole batch
never exist.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from semfp.embedding import losses
from semfp.embedding.anatomy import Head
from semfp.embedding.green_rows import GreenRows
from semfp.embedding.lessons import ELSEWHERE, Entry, Lesson
from semfp.embedding.recipe import Recipe

CHUNK_LOGITS = {"cuda": 2**26}
SMALL_CHUNK_LOGITS = 2**23
# The columns of a tally, which has a row for each domain and a last one for all other text.
POSITIONS, LOSS, GREEN_GAIN = range(3)


@dataclass(frozen=True)
class TrainedRows:
    """The student's own rows of the head. It shares the others with the teacher."""

    weight: Tensor  # [trained, width]
    slots: Tensor | None  # [vocabulary]: a token's row in `weight`, or -1. None if all have one.


class Objective:
    def __init__(self, head: Head, colours: list[GreenRows], recipe: Recipe) -> None:
        self._head, self._colours, self._recipe = head, colours, recipe
        self._device = head.weight.device
        self.chunk_logits = CHUNK_LOGITS.get(self._device.type, SMALL_CHUNK_LOGITS)
        self._watermark_loss: Callable[..., losses.Loss] = losses.watermark_loss
        self._regulariser_loss: Callable[..., losses.Loss] = {
            "symmetric": losses.regulariser_loss,
            "paper": losses.paper_regulariser_loss,
        }[recipe.regulariser]

    def compile(self) -> None:
        """Fuse each loss's passes over the logits. With no compiler, they run as they were."""
        torch._dynamo.config.suppress_errors = True
        self._watermark_loss = torch.compile(self._watermark_loss, dynamic=True)
        self._regulariser_loss = torch.compile(self._regulariser_loss, dynamic=True)

    def logits_in(self, entries: list[Entry]) -> int:
        whole = self._recipe.whole_vocabulary
        columns = len(self._head.weight) if whole else self._recipe.candidate_tokens
        return columns * sum(each.positions for each in entries)

    def empty_tally(self) -> Tensor:
        return torch.zeros(len(self._colours) + 1, 3, device=self._device)

    def __call__(
        self, states: Tensor, trained: TrainedRows, lessons: list[Lesson], scale: float
    ) -> tuple[Tensor, Tensor]:
        """`scale` × the loss summed over the lessons, ready for `backward`, and its tally."""
        learning, tally = torch.is_grad_enabled(), self.empty_tally()
        with torch.no_grad():
            of_states = torch.zeros_like(states)
            trains_head = learning and trained.weight.requires_grad
            of_head = torch.zeros_like(trained.weight) if trains_head else None
            whole = self._columns(trained, None) if self._recipe.whole_vocabulary else None
            end = 0
            for lesson in lessons:
                end += len(lesson.tokens)
                columns = whole or self._columns(trained, lesson.candidates)
                weight = self._recipe.regulariser_weight if lesson.domain == ELSEWHERE else 1
                reply = slice(end - lesson.positions, end)
                size = max(1, self.chunk_logits // len(columns.tokens))
                for start in range(0, lesson.positions, size):
                    part = slice(start, start + size)
                    own = states[reply][part]
                    gradient = self._chunk(
                        own, columns, lesson, part, tally[lesson.domain], learning
                    )
                    if learning:
                        gradient = gradient.mul_(scale * weight).to(self._head.weight.dtype)
                        of_states[reply][part] = gradient @ columns.student.to(gradient.dtype)
                    if of_head is not None:
                        columns.add_gradient(of_head, gradient.T @ own.to(gradient.dtype))
            weighted = tally[:-1, LOSS].sum() + self._recipe.regulariser_weight * tally[-1, LOSS]
        gradients = (of_states, of_head)
        attach: Callable[..., Tensor] = _WithGradients.apply
        return attach(scale * weighted, gradients, states, trained.weight), tally

    def _columns(self, trained: TrainedRows, candidates: Tensor | None) -> "_Columns":
        teacher = self._head.weight
        if candidates is None:
            tokens = torch.arange(len(teacher), device=self._device)
        else:
            # In bfloat16 a logit is rounded by more than the regulariser is meant to notice.
            tokens, teacher = candidates, teacher[candidates].float()
        if trained.slots is None and candidates is None:
            return _Columns(tokens, teacher, trained.weight.to(teacher.dtype), None, tokens)
        slots = tokens if trained.slots is None else trained.slots[tokens]
        own = (slots >= 0).nonzero()[:, 0]
        student = teacher.index_copy(0, own, trained.weight[slots[own]].to(teacher.dtype))
        return _Columns(tokens, teacher, student, own, slots[own])

    def _chunk(
        self,
        states: Tensor,
        columns: "_Columns",
        lesson: Lesson,
        part: slice,
        tally: Tensor,
        learning: bool,
    ) -> Tensor:
        """Adds to `tally`, and returns the gradient with respect to the head's raw output."""
        student = self._head.logits(states, columns.student)
        teacher = self._head.logits(lesson.teacher_states[part], columns.teacher)
        colours = self._colours if lesson.domain == ELSEWHERE else [self._colours[lesson.domain]]
        greens = [each.at(lesson.previous_tokens[part], columns.tokens) for each in colours]
        delta, width = self._recipe.delta, len(columns.tokens)
        if not self._recipe.whole_vocabulary:
            others = lesson.others_logit[part]
            student, teacher = torch.cat([student, others], 1), torch.cat([teacher, others], 1)
            # The others are many and a share γ of them is green, so together they gain this much.
            share = math.log1p(colours[0].gamma * math.expm1(delta)) / delta
            greens = [torch.cat([g, share * g.amax(1, keepdim=True)], 1) for g in greens]
        if lesson.domain == ELSEWHERE:
            total, gradient = self._regulariser_loss(student, teacher, greens)
        else:
            total, gradient = self._watermark_loss(student, teacher, greens[0], delta)

        sample = slice(None, None, 8 if learning else 1)  # A sample is enough for a curve.
        gain = (student[sample].softmax(-1) - teacher[sample].softmax(-1)) * greens[0][sample]
        tally[POSITIONS] += len(states)
        tally[LOSS] += total
        tally[GREEN_GAIN] += gain[:, :width].sum(-1).mean() * len(states)
        if cap := self._head.soft_cap:
            gradient.mul_(student.div_(cap).square_().neg_().add_(1))
        return gradient[:, :width]


@dataclass(frozen=True)
class _Columns:
    """The tokens that a chunk's losses see, and their rows of the two heads."""

    tokens: Tensor
    teacher: Tensor
    student: Tensor
    trained: Tensor | None  # Which of them the student trains. None for a whole, trained head.
    slots: Tensor  # Where it keeps those.

    def add_gradient(self, of_head: Tensor, of_rows: Tensor) -> None:
        if self.trained is None:
            of_head.add_(of_rows)
        else:
            of_head.index_add_(0, self.slots, of_rows[self.trained].float())


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known. It must be the one that `backward` is called on."""

    @staticmethod
    def forward(ctx: Any, loss: Tensor, gradients: tuple[Tensor | None, ...], *_: Tensor) -> Tensor:
        ctx.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return None, None, *gradients
