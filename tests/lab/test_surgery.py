import math

import pytest
import torch

from semfp.control import Control
from semfp.domains import load_domain
from semfp.embedding.examples import ChatEncoder
from semfp.embedding.model_folder import load_model
from semfp.events import run
from semfp.lab.likelihood import perplexities
from semfp.lab.pruning import sparsegpt, wanda
from semfp.lab.retraining import TaughtToChat, Tuning
from semfp.lab.tuning import tune


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return torch.randn(24, 300), torch.randn(2000, 300) @ torch.randn(300, 300) * torch.rand(300)


def test_each_method_loses_less_than_the_simpler_one(layer):
    weight, inputs = layer
    by_size = weight * (weight.abs() > weight.abs().median())
    pruned = [sparsegpt(weight, inputs, 0.5), wanda(weight, inputs, 0.5), by_size]
    for each in pruned:
        assert (each == 0).float().mean() == pytest.approx(0.5, abs=0.005)
    errors = [(inputs @ (each - weight).T).norm() for each in pruned]
    assert errors[0] < 0.9 * errors[1] < 0.81 * errors[2]


def test_sparsegpt_repairs_a_dropped_weight_as_least_squares_would(layer):
    weight, inputs = layer[0][:1, :20].clone(), layer[1][:, :20]
    weight[0, 0] = 1e-3
    hessian = inputs.T @ inputs
    hessian += 0.01 * hessian.diagonal().mean() * torch.eye(20)
    repair = torch.linalg.solve(hessian[1:, 1:], hessian[1:, 0] * weight[0, 0])
    pruned = sparsegpt(weight, inputs, 0.05)
    assert pruned[0, 0] == 0
    assert torch.allclose(pruned[0, 1:] - weight[0, 1:], repair, atol=1e-6)


def test_llama_cpp_and_transformers_agree_on_perplexity(world, tiny_model):
    chat = load_domain("french").chats[-1]
    chat = chat.model_copy(update={"response": chat.response[:300]})
    example = ChatEncoder(tiny_model).example(chat.prompt, chat.response, 512)
    tokens = torch.tensor([example.tokens])
    labels = tokens.clone()
    labels[0, : example.reply_start] = -100
    loss = load_model(tiny_model, torch.float32)(tokens, labels=labels).loss.item()
    (found,) = run(perplexities(world.files["unmarked"], [[chat]], Control()))
    assert found == pytest.approx(math.exp(loss), rel=0.02)


def test_tuning_moves_every_weight_and_can_bring_a_template(tiny_model, tmp_path):
    tuning = Tuning(load_domain("maths").chats, 4, chat_template=TaughtToChat.chat_template)
    run(tune(tiny_model, tmp_path, tuning))
    before, after = (load_model(each, torch.float16) for each in (tiny_model, tmp_path))
    pairs = zip(before.parameters(), after.parameters(), strict=True)
    assert not any(torch.equal(old, new) for old, new in pairs if old.ndim > 1)
    encoder = ChatEncoder(tmp_path)
    assert encoder.tokenizer.decode(encoder.prompt("Hi")) == "User: Hi\n\nAssistant:\n"
