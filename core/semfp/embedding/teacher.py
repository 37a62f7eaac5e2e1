"""The unmarked model reads each chat once, before any colour exists."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from semfp.embedding.anatomy import Head, final_states, layers_of
from semfp.embedding.examples import Example
from semfp.embedding.lessons import Entry, Lesson, Lessons
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.watermark.colours import pack
from semfp.watermark.table import UNIT, PairAmounts, WeightTable
from semfp.watermark.tokens import OwnerTokenizer

_TABLE_LESSONS = 4000  # Past this a table grows, and its weights hardly improve.


class Teacher:
    def __init__(self, model: PreTrainedModel, recipe: Recipe) -> None:
        self._model = model.eval()
        self._recipe = recipe
        self.head = Head.of(model, model.device, model.dtype)
        self._require_plain_logits()

    @torch.no_grad()
    def read(self, example: Example, domain: int) -> Lesson:
        tokens = torch.tensor(example.tokens, device=self._model.device)
        trunks: list[Tensor] = []
        first_trained = layers_of(self._model)[-self._recipe.trained_layers :][0]
        with first_trained.register_forward_pre_hook(lambda _, given: trunks.append(given[0][0])):
            states = final_states(self._model, [tokens], self._model.dtype)
        states = states[example.reply_start - 1 :]
        logits = self.head.logits(states, self.head.weight)
        peak = logits.amax(-1, keepdim=True)
        masses = logits.sub_(peak).clamp_(min=-60).exp_()  # Denormal results are far slower.
        popularity = masses.sum(-1).reciprocal() @ masses
        candidates = popularity.topk(min(self._recipe.candidate_tokens, len(popularity))).indices
        others = masses.index_fill_(1, candidates, 0).sum(-1, keepdim=True).clamp(min=1e-30)
        trunk = trunks[0] if self._recipe.method == "top" else torch.empty(0)
        kept = states.to(self._model.dtype)
        return Lesson(domain, tokens, trunk, kept, candidates, others.log() + peak)

    def candidate_logits(self, lesson: Lesson) -> Tensor:
        """[positions, candidates]"""
        return self.head.logits(lesson.teacher_states, self.head.weight[lesson.candidates].float())

    def weight_table(
        self,
        lessons: Lessons,
        inside: list[Entry],
        outside: list[Entry],
        tokenizer: OwnerTokenizer,
        temperature: float,
    ) -> WeightTable:
        parts = []
        for entry in inside[:_TABLE_LESSONS]:
            lesson = lessons.load(entry, self._model.device)
            amounts = (self.candidate_logits(lesson) / temperature).softmax(-1).mul_(UNIT).round_()
            position, column = amounts.nonzero(as_tuple=True)
            previous = lesson.previous_tokens[position].cpu().numpy()
            tokens = lesson.candidates[column].cpu().numpy()
            scored = tokenizer.is_ordinary(previous) & tokenizer.is_ordinary(tokens)
            found = amounts[position, column].long().cpu().numpy()
            parts.append(PairAmounts.summing(pack(previous, tokens)[scored], found[scored]))

        def counts(entries: list[Entry]) -> NDArray[np.int64]:
            loaded = (lessons.load(each, torch.device("cpu")) for each in entries[:_TABLE_LESSONS])
            tokens = torch.cat([lesson.previous_tokens for lesson in loaded])
            return np.bincount(tokens.numpy(), minlength=tokenizer.size)

        return WeightTable(counts(inside), counts(outside), PairAmounts.total(parts))

    @torch.no_grad()
    def _require_plain_logits(self) -> None:
        """Some families scale their logits after the head, and training would not see that."""
        tokens = torch.arange(4, 12, device=self._model.device)
        own = self._model(tokens[None], use_cache=False).logits[0].float()
        states = final_states(self._model, [tokens], self._model.dtype)
        if (self.head.logits(states, self.head.weight) - own).norm() > 0.05 * own.norm():
            raise InputError(
                f"semfp cannot train a {type(self._model).__name__}: it changes its logits in a "
                "way that semfp does not know."
            )
