"""The model in training: which of its weights move, and how they get back into a model folder."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from semfp.embedding.anatomy import final_states, head_of, layers_of
from semfp.embedding.lessons import Lesson
from semfp.embedding.objective import Objective, TrainedRows
from semfp.embedding.recipe import Recipe

if TYPE_CHECKING:
    from peft import LoraConfig

_HEAD_ROWS = "head_rows"
_USUAL_SPREAD = 0.02  # Of a layer's weights, and the one that LoRA's usual rates suit.
_LORA_RATE = 0.25  # What stands for an adapter's spread, since it starts at zero.


class Student(nn.Module):
    """Takes over `model`, which is on the CPU. `place` moves a module to its device, or shards it.

    Trained weights are float32. The others, and the arithmetic, are in `dtype`.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        recipe: Recipe,
        head_tokens: Tensor,
        dtype: torch.dtype,
        place: Callable[[nn.Module], object],
    ) -> None:
        super().__init__()
        self.model = model.eval().requires_grad_(False)  # No dropout: the student starts equal.
        self._recipe, self._dtype = recipe, dtype
        head, layers = head_of(model).weight, list(layers_of(model))
        self._head_tokens = head_tokens if recipe.method == "top" else head_tokens[:0]
        self._lora_scale = 1.0
        # Never empty, which FSDP cannot shard.
        rows = head[self._head_tokens] if len(self._head_tokens) else head[:1]
        self.head_rows = nn.Parameter(rows.float(), requires_grad=recipe.method == "top")
        slots = torch.full((len(head),), -1)
        slots[self._head_tokens] = torch.arange(len(self._head_tokens))
        self._slots: Tensor
        self.register_buffer("_slots", slots, persistent=False)

        if recipe.method == "top":
            self._skip(layers[: -recipe.trained_layers])
            layers = layers[-recipe.trained_layers :]
        if recipe.method == "lora":
            self._add_adapters()
        else:
            for part in layers if recipe.method == "top" else [model]:
                for each in part.parameters():
                    each.requires_grad_(each.ndim > 1 or recipe.learning_rate is not None)
        self._layers = layers
        self._heads = {_HEAD_ROWS, *(n for n, each in self.named_parameters() if each is head)}
        # Each trained weight's learning rate, and its spread.
        self.rates = {
            name: (self._rate(name, _spread(each)), _spread(each))
            for name, each in self.named_parameters()
            if each.requires_grad
        }
        for part in (*layers, self):  # A layer at a time, so that no process holds all in float32.
            for each in part.parameters():
                if type(each) is nn.Parameter:  # Not sharded yet.
                    each.data = each.data.to(torch.float32 if each.requires_grad else dtype)
            place(part)
        self.trained: dict[str, Tensor] = {name: self.get_parameter(name) for name in self.rates}

    def forward(
        self, objective: Objective, lessons: list[Lesson], scale: float
    ) -> tuple[Tensor, Tensor]:
        self._trunk = torch.cat([lesson.trunk for lesson in lessons])[None]
        states = final_states(self.model, [lesson.tokens for lesson in lessons], self._dtype)
        if self._recipe.method == "full":
            return objective(states, TrainedRows(head_of(self.model).weight, None), lessons, scale)
        return objective(states, TrainedRows(self.head_rows, self._slots), lessons, scale)

    def is_head(self, name: str) -> bool:
        return name in self._heads

    def recompute_activations(self) -> None:
        """Gradient checkpointing. That of transformers works only with dropout switched on."""
        for layer in self._layers:
            layer.forward = partial(checkpoint, type(layer).forward, layer, use_reentrant=False)

    def write_into(self, model: PreTrainedModel, weights: dict[str, Tensor]) -> None:
        """Turn a fresh copy of the unmarked model into the marked one. Adapters are merged."""
        for name, weight in weights.items():
            owner, _, kind = name.removeprefix("model.").rpartition(".lora_")
            if name == _HEAD_ROWS:
                head = head_of(model).weight
                head.data = head.data.index_copy(0, self._head_tokens, weight.to(head.dtype))
            elif not owner:
                parameter = model.get_parameter(kind)
                parameter.data = weight.to(parameter.dtype)
            elif kind.startswith("B"):
                change = self._lora_scale * weight @ weights[name.replace(".lora_B", ".lora_A")]
                is_transposed = isinstance(model.get_submodule(owner), Conv1D)
                parameter = model.get_parameter(f"{owner}.weight")
                merged = parameter.data + (change.T if is_transposed else change)
                parameter.data = merged.to(parameter.dtype)

    def _skip(self, layers: list[nn.Module]) -> None:
        """Lessons hold what these layers would compute, so their weights can go."""
        for layer in layers:
            for name, _ in list(layer.named_children()):
                delattr(layer, name)
            layer.forward = lambda *_, **__: self._trunk

    def _add_adapters(self) -> None:
        from peft import inject_adapter_in_model

        settings = lora_settings(self.model, self._recipe.lora_rank)
        self._lora_scale = settings.lora_alpha / settings.r
        torch.manual_seed(0)  # Every process must start from the same adapters.
        inject_adapter_in_model(settings, self.model)

    def _rate(self, name: str, spread: float) -> float:
        recipe = self._recipe
        if recipe.learning_rate is not None:
            return recipe.learning_rate
        if self.is_head(name):
            return recipe.head_learning_rate * spread
        return recipe.layer_learning_rate * (_LORA_RATE if ".lora_" in name else spread)


def lora_settings(model: PreTrainedModel, rank: int) -> "LoraConfig":
    """Scaled to the model's weights, so that the usual rates suit any model."""
    from peft import LoraConfig

    return LoraConfig(
        r=rank,
        lora_alpha=rank * max(1, round(typical_spread(model) / _USUAL_SPREAD)),
        target_modules="all-linear",
        fan_in_fan_out=any(isinstance(each, Conv1D) for each in layers_of(model)[0].modules()),
    )


def typical_spread(model: PreTrainedModel) -> float:
    layers = layers_of(model)
    matrices = [each for each in layers[len(layers) // 2].parameters() if each.ndim > 1]
    return torch.tensor([_spread(each) for each in matrices]).median().item()


def _spread(weight: Tensor) -> float:
    return weight.detach().float().square().mean().sqrt().item()
