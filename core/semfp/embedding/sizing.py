"""How much memory and time a run will take, and the largest batch that fits."""

from dataclasses import dataclass
from typing import Self

import psutil
import torch
from transformers import PreTrainedModel

from semfp.embedding.anatomy import head_of, layers_of
from semfp.embedding.objective import CHUNK_LOGITS, SMALL_CHUNK_LOGITS
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError

HEAD_ROWS = 4096  # The rows that the "top" method trains, for each domain.
_PROGRAM_BYTES = 800_000_000  # torch itself, and a GPU's context and kernels.
_ALLOCATOR_SLACK = 1.1
# Chats in a pack share one attention matrix, whose cost grows with the square of its length.
_MOST_BATCH_TOKENS = {"cuda": 2048}
_SMALL_BATCH_TOKENS = 768


@dataclass(frozen=True)
class Batching:
    tokens: int  # In one forward pass.
    recompute: bool  # Gradient checkpointing.

    def smaller(self, recipe: Recipe) -> "Batching | None":
        if self.tokens > recipe.max_tokens:
            return Batching(max(recipe.max_tokens, self.tokens // 2), self.recompute)
        return None if self.recompute else Batching(self.tokens, True)


@dataclass(frozen=True)
class Shape:
    weights: int
    layers: int
    layer_weights: int
    layer_sides: int  # The rows and columns of one layer's matrices, added up.
    vocabulary: int
    width: int

    @classmethod
    def of(cls, model: PreTrainedModel) -> Self:
        """The model may be on the meta device."""
        layers = layers_of(model)
        last = list(layers[-1].parameters())
        sides = sum(sum(each.shape) for each in last if each.ndim > 1)
        weights = sum(each.numel() for each in model.parameters())
        layer_weights = sum(each.numel() for each in last)
        return cls(weights, len(layers), layer_weights, sides, *head_of(model).weight.shape)

    @property
    def head_weights(self) -> int:
        return self.vocabulary * self.width

    def layers_run(self, recipe: Recipe) -> int:
        return min(recipe.trained_layers, self.layers) if recipe.method == "top" else self.layers

    def trained_weights(self, recipe: Recipe) -> int:
        return {
            "top": self.layers_run(recipe) * self.layer_weights + HEAD_ROWS * self.width,
            "lora": self.layers * self.layer_sides * recipe.lora_rank,
            "full": self.weights,
        }[recipe.method]

    def step_cost(self, recipe: Recipe) -> float:
        """A token's arithmetic in training, as a multiple of the teacher's reading it."""
        columns = self.vocabulary if recipe.whole_vocabulary else 2 * recipe.candidate_tokens
        passes = 2.3 if recipe.method == "lora" else 3
        own = passes * self.layers_run(recipe) * self.layer_weights + 4 * columns * self.width
        return own / (self.layers * self.layer_weights + self.head_weights)


@dataclass(frozen=True)
class Machine:
    device: str
    number_bytes: int  # 2 in bfloat16, or 4.
    free_bytes: int
    processes: int = 1

    @classmethod
    def now(cls, device: torch.device, dtype: torch.dtype, processes: int) -> Self:
        on_gpu = device.type == "cuda"
        free = torch.cuda.mem_get_info(device)[0] if on_gpu else psutil.virtual_memory().available
        return cls(device.type, dtype.itemsize, free + _PROGRAM_BYTES, processes)


def peak_bytes(shape: Shape, recipe: Recipe, machine: Machine, batching: Batching) -> int:
    """On one device: while the teacher reads, or while the student trains, whichever is more."""
    size, trained, layers = machine.number_bytes, shape.trained_weights(recipe), shape.layers
    reading = shape.weights * size + 10 * recipe.max_tokens * shape.vocabulary

    frozen = {"top": shape.weights - layers * shape.layer_weights, "lora": shape.weights, "full": 0}
    state = frozen[recipe.method] * size + trained * (16 if recipe.optimiser == "adam" else 8)
    head = shape.head_weights * (size + (12 if recipe.method == "full" else 0))
    if recipe.whole_vocabulary:
        chunk = CHUNK_LOGITS.get(machine.device, SMALL_CHUNK_LOGITS)
        head += 2 * shape.head_weights * size + 32 * min(chunk, batching.tokens * shape.vocabulary)
    # A layer keeps its activations for the backward pass, and its weights as it multiplied them.
    narrowed = shape.layer_weights * 2 if size == 2 and recipe.method != "lora" else 0
    each_layer = 2.2 * size * batching.tokens * shape.layer_sides + narrowed
    kept = shape.layers_run(recipe) * each_layer
    if batching.recompute:
        kept = 2 * each_layer + 4 * shape.layers_run(recipe) * batching.tokens * shape.width
    training = state / machine.processes + head + kept
    return round(_PROGRAM_BYTES + _ALLOCATOR_SLACK * max(reading, training))


def choose_batching(shape: Shape, recipe: Recipe, machine: Machine, limit: int | None) -> Batching:
    """Raises `InputError` if nothing fits."""
    batching = Batching(limit or _MOST_BATCH_TOKENS.get(machine.device, _SMALL_BATCH_TOKENS), False)
    while (needed := peak_bytes(shape, recipe, machine, batching)) > machine.free_bytes:
        if not (smaller := batching.smaller(recipe)):
            lighter = "" if recipe.method == "top" else " The default recipe may need less."
            raise InputError(
                f"This run needs about {needed / 1e9:.1f} GB of {machine.device} memory, and "
                f"{machine.free_bytes / 1e9:.1f} GB is free.{lighter}"
            )
        batching = smaller
    return batching


def disk_bytes(shape: Shape, recipe: Recipe, machine: Machine, tokens: int, copies: int) -> int:
    """The lessons, two checkpoints, the marked models and the GGUF files made along the way."""
    lessons = tokens * shape.width * machine.number_bytes * (2 if recipe.method == "top" else 1)
    checkpoint = shape.trained_weights(recipe) * (12 if recipe.optimiser == "adam" else 4)
    return lessons + 2 * checkpoint + shape.weights * (2 * copies + 3)
