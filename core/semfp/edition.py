"""The frozen app is for investigators, and leaves out torch and what needs it."""

import sys
from importlib.util import find_spec
from pathlib import Path

TRAINING_PACKAGES = ("torch", "transformers", "accelerate", "peft", "datasets")
NO_TRAINING = (
    "This copy of semfp audits GGUF files, APIs and transcripts. Marking, converting and model "
    "folders need the full one, which is installed with pip."
)
WORKER_FLAG = "--semfp-worker"


def can_train() -> bool:
    return find_spec("torch") is not None


def worker_command() -> list[str]:
    if getattr(sys, "frozen", False):  # The console program, since the window's may lack pipes.
        return [str(Path(sys.executable).with_stem("semfp")), WORKER_FLAG]
    # -P: never import from the working folder, which may hold a suspect's files.
    return [sys.executable, "-P", "-c", "from semfp.worker import serve; serve()"]
