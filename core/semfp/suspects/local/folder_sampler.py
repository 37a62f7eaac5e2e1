"""Batched sampling from a Hugging Face folder. Runs in a child process."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import huggingface_hub.constants
import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from semfp.embedding.model_folder import best_device, load_model
from semfp.errors import InputError, SemfpError, SuspectError
from semfp.events import Progress
from semfp.suspects.interface import Query, Reply
from semfp.suspects.local import chat_template
from semfp.suspects.local.memory import Memory
from semfp.suspects.local.sampling import (
    FIRST_SLOTS,
    MAX_SLOTS,
    Draft,
    too_long,
)
from semfp.suspects.local.torch_sampler import write_drafts
from semfp.watermark.profile import RequestSettings

_MAX_BATCH_TOKENS = 16_384


def inspect(model: Path, adapter: Path | None, weight_bytes: int) -> Iterator[dict[str, str]]:
    with _loading_no_code():
        config = AutoConfig.from_pretrained(model, trust_remote_code=False)
        prompter = _Prompter(model, adapter)
    prompter.tokens("Hello")
    memory = Memory.now(torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else 0)
    stored = config.dtype if isinstance(config.dtype, torch.dtype) else torch.bfloat16
    loaded_bytes = weight_bytes * best_device()[1].itemsize // stored.itemsize
    yield {
        "Architecture": config.model_type,
        "Prompt format": chat_template.prompt_format(prompter.template),
        "Memory": memory.require_room(loaded_bytes, model.name),
    }


def sample_replies(
    folder: Path, adapter: Path | None, queries: Sequence[Query], settings: RequestSettings
) -> Iterator[Reply | Progress]:
    with _loading_no_code():
        prompter, model = _Prompter(folder, adapter), _load(folder, adapter)
    yield Progress("Asking the model")
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", sys.maxsize)
    waiting, most, size = deque(queries), MAX_SLOTS, FIRST_SLOTS
    while waiting:
        batch: dict[Query, list[int]] = {}
        while waiting and len(batch) < min(size, most):
            tokens = prompter.tokens(waiting[0].prompt)
            width = max(map(len, [tokens, *batch.values()])) + settings.max_tokens
            if not tokens or len(tokens) + settings.max_tokens > positions:
                yield too_long(waiting.popleft())
            elif batch and width * (len(batch) + 1) > _MAX_BATCH_TOKENS:
                break
            else:
                batch[waiting.popleft()] = tokens
        answered = set()
        try:
            for reply in _sample(model, prompter, batch, settings) if batch else ():
                answered.add(reply.number)
                yield reply
        except torch.OutOfMemoryError as error:
            if len(batch) == 1:
                raise SuspectError("The model does not fit in the GPU's memory.") from error
            most = len(batch) // 2
            waiting.extendleft(query for query in reversed(batch) if query.number not in answered)
        size *= 2


class _Prompter:
    def __init__(self, model: Path, adapter: Path | None) -> None:
        folder = adapter if adapter and (adapter / "tokenizer.json").exists() else model
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.template = self.tokenizer.get_chat_template() if self.tokenizer.chat_template else ""

    def tokens(self, prompt: str) -> list[int]:
        """A template writes its own BOS, if the model takes one."""
        text = (
            chat_template.opening(self.template, self._render, prompt) if self.template else prompt
        )
        return list(self.tokenizer.encode(text, add_special_tokens=not self.template))

    def _render(self, messages: list[dict[str, str]]) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return str(self.tokenizer.apply_chat_template(messages, **options))


@contextmanager
def _loading_no_code() -> Iterator[None]:
    """Closes each way in which a folder's files can make transformers run or fetch code."""

    def refuse_pickles(*_: object, **__: object) -> NoReturn:
        raise InputError("The folder points to pickled weights, which are never opened.")

    torch.load = refuse_pickles  # An index file may name them.
    huggingface_hub.constants.HF_HUB_OFFLINE = True  # A config may name a kernel on the Hub.
    transformers.logging.disable_progress_bar()
    try:
        yield
    except SemfpError:
        raise
    except Exception as error:  # A damaged or foreign folder can make its loaders raise anything.
        if "trust_remote_code" in str(error):
            raise InputError("The model needs code from its folder, which is never run.") from error
        raise InputError(f"The model cannot be loaded: {error!s:.400}") from error


def _load(folder: Path, adapter: Path | None) -> Any:
    device, dtype = best_device()
    model: Any = load_model(folder, dtype)
    if adapter:
        from peft import PeftModel  # Slow to import.

        # Not merged: in bfloat16, merging would round much of a small adapter away.
        model = PeftModel.from_pretrained(model, adapter, torch_device="cpu").get_base_model()
    return model.to(device).eval()


def _sample(
    model: Any, prompter: _Prompter, batch: dict[Query, list[int]], settings: RequestSettings
) -> Iterator[Reply]:
    prompts = {Draft(query): tokens for query, tokens in batch.items()}
    for ended in write_drafts(model, prompts, prompter.tokenizer.eos_token_id, settings):
        for draft in ended:
            text = prompter.tokenizer.decode(
                draft.tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            yield draft.reply(text, finished=len(draft.tokens) < settings.max_tokens)
