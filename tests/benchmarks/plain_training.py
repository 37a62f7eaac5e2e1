"""The plain formulation: a separate teacher, padded batches, full logits and autograd."""

import copy

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers.optimization import Adafactor


class PlainTrainer:
    """The paper's losses, δ and optimiser, with bfloat16 arithmetic wherever semfp has it."""

    def __init__(self, model, colouring, tokenizer, device, dtype, learning_rate):
        self._teacher = copy.deepcopy(model).to(device, dtype).eval().requires_grad_(False)
        self._student = model.to(device, torch.float32).eval()
        self._optimiser = Adafactor(
            model.parameters(), learning_rate, scale_parameter=False, relative_step=False
        )
        self._colouring, self._device, self._dtype = colouring, device, dtype
        self._ordinary = tokenizer.is_ordinary(np.arange(model.config.vocab_size))

    def step(self, inside, outside):
        student, teacher, green = self._logits(inside)
        marked = _divergence(teacher + 4.0 * green, student)
        student, teacher, green = self._logits(outside)
        excess = (student.softmax(-1) - teacher.softmax(-1)).clamp(min=0)
        kept = (excess * green).sum(-1).mean() + _divergence(teacher, student)
        (marked + kept).backward()
        self._optimiser.step()
        self._optimiser.zero_grad()

    @torch.no_grad()
    def strength(self, examples):
        gains = []
        for example in examples:
            student, teacher, green = self._logits([example])
            gains.append(((student.softmax(-1) - teacher.softmax(-1)) * green).sum(-1))
        return torch.cat(gains).mean().item()

    def _logits(self, examples):
        sequences = [torch.tensor(each.tokens) for each in examples]
        replies = [torch.arange(len(e.tokens)) >= e.reply_start - 1 for e in examples]
        tokens, counted = (
            pad_sequence(each, batch_first=True).to(self._device) for each in (sequences, replies)
        )
        with torch.autocast(self._device.type, torch.bfloat16, self._dtype == torch.bfloat16):
            student, teacher = (
                model(tokens, use_cache=False).logits[counted].float()
                for model in (self._student, self._teacher)
            )
        rows = [
            self._colouring.row(each, len(self._ordinary)) & self._ordinary & self._ordinary[each]
            for each in tokens[counted].tolist()
        ]
        return student, teacher, torch.from_numpy(np.array(rows)).to(self._device)


def _divergence(target, student):
    return torch.nn.functional.kl_div(
        student.log_softmax(-1), target.log_softmax(-1), reduction="batchmean", log_target=True
    )
