import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

from semfp.control import Control
from semfp.errors import InputError
from semfp.suspects.interface import Query
from semfp.suspects.local import folder_sampler
from semfp.suspects.local.model_folder import ModelFolder
from semfp.suspects.local.sampling import Draft, unnormalised_probabilities
from support.suspects import SETTINGS, ask, audit_of


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def adapter_for(base, target, out):
    """A full-rank LoRA adapter that turns one tiny model into another."""
    model, goal = (AutoModelForCausalLM.from_pretrained(each) for each in (base, target))
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    settings = LoraConfig(r=128, lora_alpha=128, target_modules=r".*(_proj|lm_head)")
    adapted = get_peft_model(model, settings)
    for name, layer in adapted.get_base_model().named_modules():
        if hasattr(layer, "lora_A"):
            difference = goal.get_submodule(name).weight - layer.base_layer.weight
            layer.lora_A["default"].weight.data = torch.eye(128, layer.in_features)
            layer.lora_B["default"].weight.data = difference.data @ torch.eye(
                layer.in_features, 128
            )
    adapted.save_pretrained(out, save_embedding_layers=False)
    return out


def test_a_marked_folder_is_detected(workspace):
    suspect = ModelFolder(Path(workspace.fingerprint("north").marked_folder))
    standing = audit_of(workspace, suspect, until="verdict")
    assert standing.verdict == "detected"
    assert standing.plan.suspect.details["Architecture"] == "llama"


def test_a_marked_adapter_is_detected_on_an_unmarked_base(workspace, tiny_model, tmp_path):
    adapter = adapter_for(tiny_model, workspace.fingerprint("north").marked_folder, tmp_path / "a")
    standing = audit_of(workspace, ModelFolder(adapter), until="verdict")
    assert standing.verdict == "detected"
    assert standing.plan.suspect.details["Adapter on"] == str(tiny_model)

    change(adapter / "adapter_config.json", base_model_name_or_path="someone/elsewhere")
    with pytest.raises(InputError, match="not on this computer"):
        ModelFolder(adapter).describe(Control())
    change(adapter / "adapter_config.json", megatron_config={"a": 1}, megatron_core="this")
    with pytest.raises(InputError, match="not a plain LoRA"):
        ModelFolder(adapter, tiny_model).describe(Control())


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_a_padded_batch_samples_as_each_prompt_would_alone(copy, architecture):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(copy)
    if architecture == "gpt2":
        shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "initializer_range": 0.5}
        model = GPT2LMHeadModel(GPT2Config(vocab_size=1024, **shape)).eval()
    ends = model.generation_config.eos_token_id = list(range(0, 1024, 25))  # So that rows leave.
    prompter = folder_sampler._Prompter(copy, None)
    queries = [Query(n, "Pourquoi donc ? " * n, n) for n in range(1, 7)]
    batch = {query: prompter.tokens(query.prompt) for query in queries}

    def alone(query):
        draft = Draft(query)
        while len(draft.tokens) < SETTINGS.max_tokens:
            logits = model(torch.tensor([batch[query] + draft.tokens])).logits[0, -1].detach()
            if (token := draft.draw(unnormalised_probabilities(logits.numpy(), 0.7))) in ends:
                break
            draft.tokens.append(token)
        return AutoTokenizer.from_pretrained(copy).decode(draft.tokens, skip_special_tokens=True)

    replies = list(folder_sampler._sample(model, prompter, batch, SETTINGS))
    assert {reply.number: reply.text for reply in replies} == {q.number: alone(q) for q in queries}
    assert "finished" in {reply.ending for reply in replies}


class LeavesATrace:
    def __init__(self, path):
        self._path = path

    def __reduce__(self):
        return Path.touch, (self._path,)


def test_pickled_weights_are_never_opened(copy):
    (copy / "model.safetensors").rename(copy / "spare")
    (copy / "pytorch_model.bin").write_bytes(pickle.dumps(LeavesATrace(copy / "ran")))
    with pytest.raises(InputError, match="never opened"):
        ask(ModelFolder(copy))
    (copy / "spare").rename(copy / "decoy.safetensors")
    index = {"metadata": {}, "weight_map": {"lm_head.weight": "pytorch_model.bin"}}
    (copy / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError):
        ask(ModelFolder(copy))
    assert not (copy / "ran").exists()


def test_a_folders_code_is_never_run(copy):
    (copy / "own.py").write_text(f"open({str(copy / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    change(copy / "config.json", model_type="own", auto_map=classes)
    with pytest.raises(InputError, match="never run"):
        ask(ModelFolder(copy))
    assert not (copy / "ran").exists()
