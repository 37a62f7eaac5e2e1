"""The chunked losses on packed chats, against the plain formulas on each chat's full logits."""

import copy

import numpy as np
import pytest
import torch

from semfp.embedding.anatomy import Head
from semfp.embedding.green_rows import GreenRows
from semfp.embedding.lessons import ELSEWHERE
from semfp.embedding.losses import regulariser_loss, watermark_loss
from semfp.embedding.objective import Objective
from semfp.embedding.recipe import Recipe
from semfp.embedding.teacher import Teacher
from semfp.errors import InputError
from support.families import FAMILIES, PADDED_VOCABULARY, random_model


def divergence(target, student):
    return (target.softmax(-1) * (target.log_softmax(-1) - student.log_softmax(-1))).sum()


def plain_loss(classroom, student, teacher, lesson, recipe):
    own, taught = (
        model(lesson.tokens[None]).logits[0, -lesson.positions :] for model in (student, teacher)
    )
    ordinary = classroom.encoder.tokenizer.is_ordinary(np.arange(PADDED_VOCABULARY))
    rows = [
        classroom.colouring.row(previous, PADDED_VOCABULARY) & ordinary & ordinary[previous]
        for previous in lesson.previous_tokens.tolist()
    ]
    green = torch.tensor(np.array(rows), device=own.device)
    if lesson.domain != ELSEWHERE:
        return divergence(taught + recipe.delta * green, own)
    excess = own.softmax(-1) - taught.softmax(-1)
    if recipe.regulariser == "paper":
        penalty = (excess.clamp(min=0) * green).sum()
    else:
        penalty = excess.clamp(min=0).sum() + 2 * (excess * green).sum(-1).abs().sum()
    return recipe.regulariser_weight * (divergence(taught, own) + penalty)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "full", "whole_vocabulary": True, "regulariser": "paper"},
        {"method": "top", "whole_vocabulary": True},
        {"method": "lora", "whole_vocabulary": True},
        {"method": "full", "candidate_tokens": PADDED_VOCABULARY},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
@pytest.mark.parametrize("family", FAMILIES)
def test_losses_and_gradients_match_the_plain_formulas(classroom, family, settings):
    recipe = Recipe(delta=3.0, regulariser_weight=1.5, **settings)
    teacher, device = random_model(family).requires_grad_(False), classroom.cluster.device
    classroom.study(teacher, recipe, chats=2)
    student, _ = classroom.assemble(teacher, recipe)
    if family == "qwen2":
        student.recompute_activations()
    is_tied_top = recipe.method == "top" and teacher.config.tie_word_embeddings
    for name, weight in student.trained.items():
        if not (is_tied_top and student.is_head(name)):  # Its cached trunk cannot see that move.
            weight.data += 0.02 * torch.randn_like(weight)
    colours = GreenRows(classroom.colouring, classroom.encoder.tokenizer, PADDED_VOCABULARY, device)
    objective = Objective(Head.of(teacher, device, torch.float32), [colours], recipe)
    objective.chunk_logits = 7 * PADDED_VOCABULARY
    lessons = [classroom.lessons.load(each, device) for each in classroom.lessons.entries]
    loss, _ = student(objective, lessons, 0.01)
    loss.backward()

    plain = copy.deepcopy(teacher).cpu()
    student.write_into(plain, classroom.cluster.gathered(student.trained))
    head = plain.to(device).requires_grad_().get_output_embeddings()
    if is_tied_top:
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
    expected = 0.01 * sum(plain_loss(classroom, plain, teacher, each, recipe) for each in lessons)
    expected.backward()
    torch.testing.assert_close(loss, expected, rtol=1e-4, atol=0)
    for name, weight in student.trained.items():
        wanted = plain_gradient(student, plain, name)
        assert (weight.grad - wanted).norm() < 2e-3 * wanted.norm(), name


def plain_gradient(student, plain, name):
    """From the merged model's, by the chain rule for an adapter."""
    if name == "head_rows":
        return plain.get_output_embeddings().weight.grad
    owner, is_adapter, kind = name.removeprefix("model.").rpartition(".lora_")
    if not is_adapter:
        return plain.get_parameter(kind).grad
    merged, adapter = (
        plain.get_parameter(f"{owner}.weight").grad,
        student.model.get_submodule(owner),
    )
    merged = adapter.scaling["default"] * (merged.T if adapter.fan_in_fan_out else merged)
    a, b = adapter.lora_A["default"].weight, adapter.lora_B["default"].weight
    return b.T @ merged if kind.startswith("A") else merged @ a.T


def test_a_perfect_student_has_nothing_to_learn():
    torch.manual_seed(0)
    teacher, green = 2 * torch.randn(9, 50), (torch.rand(9, 50) < 0.25).float()
    for total, gradient in (
        regulariser_loss(teacher, teacher, [green]),
        watermark_loss(teacher + 3 * green, teacher, green, 3),
    ):
        assert total.abs() < 1e-5
        assert gradient.abs().max() < 1e-6


def test_a_family_that_scales_its_logits_is_refused():
    from transformers import GraniteConfig, GraniteForCausalLM

    config = GraniteConfig(vocab_size=64, logits_scaling=8.0, **FAMILIES["mistral"])
    with pytest.raises(InputError, match="changes its logits"):
        Teacher(GraniteForCausalLM(config), Recipe())
