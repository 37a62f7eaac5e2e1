"""Converting to GGUF with the script in a llama.cpp checkout that the user names."""

import json
import os
import runpy
import shutil
import sys
from pathlib import Path

import huggingface_hub.constants

from semfp.embedding.model_files import companion_files
from semfp.errors import InputError

_SCRIPT = "convert_hf_to_gguf.py"


def convert_with_checkout(checkout: Path, folder: Path, out: Path) -> None:
    """For a child process, which it takes over. Writes an F16 file."""
    if not (checkout / _SCRIPT).is_file():
        raise InputError(f"{checkout} is not a llama.cpp checkout: it has no {_SCRIPT}.")
    source = _without_code(folder, out.with_name("model"))
    huggingface_hub.constants.HF_HUB_OFFLINE = True
    for name in [each for each in sys.modules if each.partition(".")[0] == "gguf"]:
        del sys.modules[name]  # The checkout has its own, which knows more architectures.
    sys.path[:0] = [str(checkout), str(checkout / "gguf-py")]
    sys.argv = [_SCRIPT, str(source), "--outtype", "f16", "--outfile", str(out)]
    try:
        runpy.run_path(str(checkout / _SCRIPT), run_name="__main__")
    except ModuleNotFoundError as error:
        raise InputError(f"llama.cpp's converter needs the package {error.name!r}.") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"llama.cpp could not convert {folder.name}: {error!r:.300}") from error


def _without_code(folder: Path, copy: Path) -> Path:
    """Some of llama.cpp's converters run any code that a model's files point to."""
    copy.mkdir()
    for path in companion_files(folder):
        if path.name in ("config.json", "tokenizer_config.json"):
            settings = json.loads(path.read_bytes())
            settings.pop("auto_map", None)
            (copy / path.name).write_text(json.dumps(settings))
        else:
            shutil.copyfile(path, copy / path.name)
    link = shutil.copyfile if os.name == "nt" else os.symlink  # Windows guards its links.
    for path in folder.glob("*.safetensors*"):
        link(path, copy / path.name)
    return copy
