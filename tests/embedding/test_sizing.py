import pytest
import torch
from transformers import AutoModelForCausalLM

from semfp.embedding.recipe import preset
from semfp.embedding.sizing import Machine, Shape, choose_batching
from semfp.errors import InputError
from support.shapes import config_of

CARD = Machine("cuda", 2, 24 * 2**30)


def shape_of(name):
    with torch.device("meta"):
        return Shape.of(AutoModelForCausalLM.from_config(config_of(name)))


def test_the_shapes_are_those_of_the_published_models():
    sizes = [shape_of(name).weights for name in ("Llama-3.2-1B", "Qwen2.5-3B", "Llama-3.1-8B")]
    assert [round(each / 1e9, 2) for each in sizes] == [1.24, 3.09, 8.03]


def test_less_memory_gives_smaller_batches_and_then_checkpointing():
    shape, recipe = shape_of("Llama-3.1-8B"), preset("lora")
    chosen = [
        choose_batching(shape, recipe, Machine("cuda", 2, gigabytes * 10**9), None)
        for gigabytes in (80, 40, 25)
    ]
    assert chosen[0].tokens > chosen[1].tokens
    assert [each.recompute for each in chosen] == [False, False, True]


def test_a_run_that_cannot_fit_is_refused_unless_it_is_sharded():
    shape, recipe = shape_of("Qwen2.5-3B"), preset("full")
    with pytest.raises(InputError, match=r"needs about \d+\.\d GB of cuda memory"):
        choose_batching(shape, recipe, CARD, None)
    assert (
        choose_batching(shape, recipe, Machine("cuda", 2, CARD.free_bytes, 4), None).tokens >= 512
    )
