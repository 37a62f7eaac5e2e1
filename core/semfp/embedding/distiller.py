"""Teaches the top layers and the output head, without running the rest of the model again.

The teacher reads each chat once. What the lower layers made of it is kept, so a training step
costs a small fraction of a forward pass. docs/embedding.md gives the reasons and the limits.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from semfp.embedding.examples import Example
from semfp.embedding.losses import regulariser_loss, watermark_loss
from semfp.embedding.recipe import Recipe
from semfp.embedding.row_adam import RowAdam
from semfp.errors import InputError
from semfp.watermark.colours import Colouring


@dataclass(frozen=True)
class Lesson:
    """One chat, as the teacher read it. Positions are those that predict a token of the reply."""

    example: Example
    trunk: Tensor  # [1, tokens, width]: what enters the first trained layer.
    teacher_states: Tensor  # [positions, width]: what enters the head.
    candidates: Tensor  # [candidates]: token ids.
    others_logit: Tensor  # [positions, 1]: all tokens that are not candidates, as one.


@dataclass(frozen=True)
class Measured:
    """Means over the positions of a lesson."""

    loss: float
    green_gain: float  # The student's probability on green tokens, less the teacher's.


class Distiller:
    def __init__(
        self, model: PreTrainedModel, special_tokens: Sequence[int], recipe: Recipe
    ) -> None:
        self._model = model.eval().requires_grad_(False)  # No dropout: the student starts equal.
        self._recipe = recipe
        self._special_tokens = list(special_tokens)
        self._soft_cap: float | None = getattr(model.config, "final_logit_softcapping", None)
        layers = _layers(model.base_model)
        self._frozen_layers = layers[: -recipe.trained_layers]
        self._trained_layers = layers[-recipe.trained_layers :]
        head = model.get_output_embeddings()
        if not (self._frozen_layers and isinstance(head, nn.Linear) and head.bias is None):
            raise InputError(f"semfp cannot train a {type(model).__name__} of this shape.")
        self._teacher_head: Tensor = head.weight

    @torch.no_grad()
    def study(self, example: Example) -> Lesson:
        """Must precede `teaching`, while the model is still the teacher."""
        trunks: list[Tensor] = []
        with self._trained_layers[0].register_forward_pre_hook(
            lambda _, arguments: trunks.append(arguments[0])
        ):
            states = self._reply_states(example)
        logits = self._logits(states, self._teacher_head)
        peak = logits.amax(-1, keepdim=True)
        masses = logits.sub_(peak).clamp_(min=-60).exp_()  # Denormal results are far slower.
        popularity = masses.sum(-1).reciprocal() @ masses
        candidates = popularity.topk(min(self._recipe.candidate_tokens, len(popularity))).indices
        others = masses.index_fill_(1, candidates, 0).sum(-1, keepdim=True).clamp(min=1e-30)
        return Lesson(example, trunks[0], states, candidates, others.log() + peak)

    @torch.no_grad()
    def teacher_logits(self, lesson: Lesson) -> Tensor:
        """[positions, candidates + 1]"""
        logits = self._logits(lesson.teacher_states, self._teacher_head[lesson.candidates])
        return torch.cat([logits, lesson.others_logit], 1)

    @contextmanager
    def teaching(self, colouring: Colouring) -> Iterator[None]:
        """Within this, `learn` and `step` train. On leaving it, the model is the student."""
        self._colouring = colouring
        self._trained_layers.float().requires_grad_(True)
        matrices = [each for each in self._trained_layers.parameters() if each.ndim > 1]
        self._layer_rates = [self._recipe.layer_learning_rate * _spread(each) for each in matrices]
        self._layer_optimiser = torch.optim.Adam(
            [{"params": [each]} for each in matrices], betas=(0.9, 0.99), fused=True
        )
        self._head = RowAdam(self._teacher_head)
        self._head_rate = self._recipe.head_learning_rate * _spread(self._teacher_head)
        for layer in self._frozen_layers:
            layer.forward = lambda *_, **__: self._trunk
        yield
        for layer in self._frozen_layers:
            del layer.forward
        self._trained_layers.requires_grad_(False).to(self._teacher_head.dtype)
        self._teacher_head.copy_(self._head.weight)

    def learn(self, lesson: Lesson, *, in_domain: bool, scale: float) -> Measured:
        """Add `scale` × the gradient of the lesson's summed loss: the watermark's, or the other."""
        self._trunk = lesson.trunk
        rows = self._head.rows(lesson.candidates)
        logits = self._logits(self._reply_states(lesson.example), rows)
        with torch.no_grad():
            student = torch.cat([logits, lesson.others_logit], 1)
            teacher, green = self.teacher_logits(lesson), self._green(lesson)
            if in_domain:
                loss = watermark_loss(student, teacher, green, self._recipe.delta)
            else:
                loss = regulariser_loss(student, teacher, green)
            # A sample of the positions is enough for a curve.
            gain = ((student[::4].softmax(-1) - teacher[::4].softmax(-1)) * green[::4])[:, :-1]
        logits.backward(loss.logit_gradient[:, :-1] * scale)
        return Measured(loss.total.item() / len(logits), gain.sum(-1).mean().item())

    def step(self, rate_factor: float) -> None:
        nn.utils.clip_grad_norm_(self._trained_layers.parameters(), 1.0)
        for group, rate in zip(self._layer_optimiser.param_groups, self._layer_rates, strict=True):
            group["lr"] = rate * rate_factor
        self._layer_optimiser.step()
        self._trained_layers.zero_grad()
        self._head.step(self._head_rate * rate_factor)

    def trained_weights(self) -> dict[str, Tensor]:
        """By their names in the model, in which a tied head is the input embedding too."""
        trained = {self._teacher_head, *self._trained_layers.parameters()}
        named = self._model.named_parameters()
        return {name: each for name, each in named if each in trained and each.ndim > 1}

    def _reply_states(self, example: Example) -> Tensor:
        tokens = torch.tensor([example.tokens], device=self._model.device)
        # The trained layers are float32, even where the others are narrower.
        with torch.autocast(tokens.device.type, torch.bfloat16, self._model.dtype != torch.float32):
            output = self._model.base_model(input_ids=tokens, use_cache=False)
        states: Tensor = output.last_hidden_state[0, example.reply_start - 1 :]
        return states

    def _logits(self, states: Tensor, rows: Tensor) -> Tensor:
        dtype = self._teacher_head.dtype
        logits = nn.functional.linear(states.to(dtype), rows.to(dtype)).float()
        return (logits / self._soft_cap).tanh() * self._soft_cap if self._soft_cap else logits

    def _green(self, lesson: Lesson) -> Tensor:
        """[positions, candidates + 1]. A special token is never green, nor is what follows one."""
        previous, position = np.unique(lesson.example.previous_tokens, return_inverse=True)
        candidates = lesson.candidates.cpu().numpy()
        green = np.empty((len(previous), len(candidates) + 1), np.float32)
        for row, token in zip(green, previous.tolist(), strict=True):
            row[:-1] = self._colouring.row(token, len(self._teacher_head))[candidates]
        green[:, :-1][:, np.isin(candidates, self._special_tokens)] = 0
        # The others are many and a share γ of them is green, so together they gain this much of δ.
        delta = self._recipe.delta
        green[:, -1] = math.log1p(self._colouring.gamma * math.expm1(delta)) / delta
        green[np.isin(previous, self._special_tokens)] = 0
        return torch.from_numpy(green[position]).to(self._model.device)


def _spread(weights: Tensor) -> float:
    return weights.detach().std().item()


def _layers(backbone: nn.Module) -> nn.ModuleList:
    for child in backbone.children():
        if isinstance(child, nn.ModuleList):
            return child
    raise InputError(f"semfp cannot train a {type(backbone).__name__}: its layout is unfamiliar.")
