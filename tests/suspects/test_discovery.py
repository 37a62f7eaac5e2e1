import json
from pathlib import Path

import huggingface_hub.constants

from semfp.control import Control
from semfp.suspects.local import discovery


def test_the_models_of_other_programs_are_found(world, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(discovery, "_OLLAMA_SERVICE", tmp_path / "absent")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("OLLAMA_MODELS", raising=False)
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{'a' * 64}"}
    blob = f".ollama/models/blobs/sha256-{'a' * 64}"
    files = {
        ".ollama/models/manifests/host/library/small/1b": json.dumps({"layers": [layer]}).encode(),
        ".ollama/models/manifests/host/library/small/.DS_Store": b"\xff",
        blob: world.files["north"].read_bytes(),
        ".lmstudio/models/maker/big/big-00001-of-00002.gguf": b"",
        ".lmstudio/models/maker/big/big-00002-of-00002.gguf": b"",
        ".lmstudio/models/maker/big/mmproj-big.gguf": b"",
        "hub/models--maker--files/snapshots/1/q4.gguf": b"",
        "hub/models--maker--chat/snapshots/1/config.json": b'{"architectures": ["XForCausalLM"]}',
        "hub/models--maker--chat/snapshots/1/model.safetensors": b"",
        "hub/models--maker--encoder/snapshots/1/config.json": b'{"architectures": ["BertModel"]}',
        "hub/models--maker--encoder/snapshots/1/model.safetensors": b"",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert [(each.source, each.name) for each in discovery.find_models()] == [
        ("Hugging Face", "maker/chat"),
        ("Hugging Face", "maker/files/q4.gguf"),
        ("LM Studio", "big-00001-of-00002.gguf"),
        ("Ollama", "small:1b"),
    ]
    assert discovery.local_suspect(tmp_path / blob).describe(Control()).label == "small:1b"
