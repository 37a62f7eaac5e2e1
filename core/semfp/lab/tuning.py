"""Ordinary fine-tuning, as a deployer would do it. Runs in a child process."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from semfp.embedding.anatomy import final_states, head_of
from semfp.embedding.examples import ChatEncoder, Example
from semfp.embedding.model_folder import best_device, load_model, save_model
from semfp.embedding.student import lora_settings, typical_spread
from semfp.events import Job, Progress
from semfp.lab.retraining import CHATS_PER_STEP, Tuning
from semfp.lab.surgery import STORED_TYPE
from semfp.workspace.lab_record import Measures

MAX_TOKENS = 256
_RATE = 0.001  # Of the weights' spread: the usual 2e-5 for a model whose spread is the usual 0.02.
_LORA_RATE, _LORA_RANK = 2e-4, 32
_WARM_UP = 0.1


def tune(source: Path, out: Path, tuning: Tuning) -> Job[Measures]:
    encoder, examples = ChatEncoder(source, tuning.chat_template), []
    for chat in tuning.chats[: CHATS_PER_STEP * tuning.steps]:
        example = encoder.example(chat.prompt, chat.response, MAX_TOKENS)
        if chat.prompt and encoder.end_token is not None and len(example.tokens) < MAX_TOKENS:
            example.tokens.append(encoder.end_token)
        if len(example.tokens) > example.reply_start:
            examples.append(example)
    model = load_model(source, best_device()[1] if tuning.lora else torch.float32)
    batches = _batches(examples)
    tokens = yield from train(model, [next(batches) for _ in range(tuning.steps)], tuning.lora)
    save_model(model.to("cpu", STORED_TYPE), source, out)
    if tuning.chat_template:
        (out / "chat_template.jinja").write_text(tuning.chat_template, "utf-8")
    return {"tokens_trained": tokens}


def train(model: PreTrainedModel, batches: list[list[Example]], lora: bool = False) -> Job[int]:
    """Returns how many tokens it read. Adapters end up merged into `model`."""
    device, dtype = best_device()
    rate = _LORA_RATE if lora else _RATE * typical_spread(model)
    adapted: Any = None
    if lora:
        from peft import get_peft_model  # Slow to import.

        adapted = get_peft_model(model, lora_settings(model, _LORA_RANK))
    model.to(device)
    trained = [each for each in model.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0, fused=True)
    for step, batch in enumerate(batches):
        yield Progress("Fine-tuning", step, len(batches))
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        _loss(model, batch, dtype).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
    if lora:
        adapted.to("cpu", STORED_TYPE).merge_and_unload()
    return sum(len(example.tokens) for batch in batches for example in batch)


def _batches(examples: list[Example]) -> Iterator[list[Example]]:
    epochs = (random.Random(epoch).sample(examples, len(examples)) for epoch in itertools.count())
    stream = itertools.chain.from_iterable(epochs)
    while True:
        yield list(itertools.islice(stream, CHATS_PER_STEP))


def _loss(model: PreTrainedModel, batch: list[Example], dtype: torch.dtype) -> torch.Tensor:
    """Over the replies alone."""
    sequences = [torch.tensor(each.tokens, device=model.device) for each in batch]
    states = final_states(model, sequences, dtype).split([len(each) for each in sequences])
    inputs = [own[each.reply_start - 1 : -1] for own, each in zip(states, batch, strict=True)]
    wanted = [own[each.reply_start :] for own, each in zip(sequences, batch, strict=True)]
    logits = torch.cat(inputs).to(dtype) @ head_of(model).weight.to(dtype).T
    return torch.nn.functional.cross_entropy(logits.float(), torch.cat(wanted))
