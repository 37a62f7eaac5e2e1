import json
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from semfp.demo import MODEL
from semfp.embedding.export import export_gguf
from semfp.embedding.model_files import find_model
from semfp.errors import InputError
from semfp.events import run
from semfp.suspects.local.llama import Context, Model, Span
from support.families import family_tokenizer, random_model

PROMPT = "En 1789, où était l'œuvre ?\n\n  Répondez « brièvement » 🙂, s'il vous plaît."
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


def assert_same_model(folder, gguf_file):
    text = AutoTokenizer.from_pretrained(folder).apply_chat_template(
        [{"role": "user", "content": PROMPT}], add_generation_prompt=True
    )
    tokens, model = text["input_ids"], Model(gguf_file)
    assert model.prompt_tokens(PROMPT) == tokens
    context = Context(model, sequences=1, cells=256, batch_tokens=256, outputs=256)
    found = torch.tensor(context.decode([Span(0, 0, tokens, len(tokens))])).softmax(-1)
    original = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    expected = original(torch.tensor([tokens])).logits[0].detach().softmax(-1)
    distance = (found - expected).abs().sum(-1).max().item() / 2
    print(f"The largest total variation distance is {distance:.4f}.")
    assert distance < 0.04


def test_llama_cpp_computes_what_transformers_does(tmp_path):
    folder = find_model(MODEL)
    assert_same_model(folder, run(export_gguf(folder, "f16", tmp_path / "model.gguf")).path)


def test_shards_an_untied_head_and_llama_3_positions_convert(tiny_model, tmp_path):
    folder = shutil.copytree(
        tiny_model, tmp_path / "model", ignore=lambda *_: ["model.safetensors"]
    )
    config = LlamaConfig.from_pretrained(
        folder, tie_word_embeddings=False, rope_parameters=LLAMA_3_ROPE, initializer_range=0.2
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder, max_shard_size="300KB")
    assert_same_model(folder, run(export_gguf(folder, "F16", tmp_path / "model.gguf")).path)


@pytest.mark.parametrize("family", ["mistral", "qwen2", "qwen3"])
def test_each_family_converts_with_its_kind_of_tokenizer(family, tmp_path):
    tokenizer = family_tokenizer(family)
    tokenizer.save_pretrained(tmp_path)
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    random_model(family, **ends).save_pretrained(tmp_path)
    assert_same_model(tmp_path, run(export_gguf(tmp_path, "F16", tmp_path / "model.gguf")).path)


def test_a_checkout_is_never_shown_the_models_code(tiny_model, tmp_path):
    config = shutil.copytree(tiny_model, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"auto_map": {"A": "b.C"}}))
    (config.parent / "tokenizer_code.py").touch()
    with pytest.raises(InputError, match=r"not a llama\.cpp checkout"):
        run(export_gguf(config.parent, "F16", tmp_path / "out.gguf", llama_cpp=tmp_path))
    (tmp_path / "convert_hf_to_gguf.py").write_text(
        "import pathlib, sys; model = pathlib.Path(sys.argv[1])\n"
        "sys.exit([list(model.glob('*.py')), 'auto_map' in (model / 'config.json').read_text()])"
    )
    with pytest.raises(InputError, match=r"could not convert model: .*\[\[\], False\]"):
        run(export_gguf(config.parent, "F16", tmp_path / "out.gguf", llama_cpp=tmp_path))


def test_another_architecture_is_explained(tiny_model, tmp_path):
    config = shutil.copytree(tiny_model, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": "gpt2"}))
    with pytest.raises(InputError, match=r"family 'gpt2'. Name a llama.cpp checkout"):
        run(export_gguf(config.parent, "Q8_0", tmp_path / "model.gguf"))
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_an_existing_file_is_not_overwritten(tiny_model, tmp_path):
    (out := tmp_path / "model.gguf").write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        run(export_gguf(tiny_model, "Q8_0", out))
    assert out.read_text() == "precious"


def test_an_unknown_quantisation_lists_the_known(tiny_model, tmp_path):
    with pytest.raises(InputError, match="Q4_K_M"):
        run(export_gguf(tiny_model, "Q9", tmp_path / "model.gguf"))
