"""What a deployer might do to a marked model, for the benchmarks to audit afterwards."""

import random

import torch
from transformers import AutoTokenizer

from semfp.embedding.model_folder import best_device, load_model, save_model

_CHATS_PER_STEP = 4


def save_with(source, weights, out):
    model = load_model(source, "auto")
    for name, parameter in model.named_parameters():
        parameter.data = weights[name].to("cpu", parameter.dtype)
    save_model(model, source, out)


def average(marked, unmarked, out):
    """Every weight half-way between the marked model's and the unmarked one's."""
    others = dict(load_model(unmarked, torch.float32).named_parameters())
    own = load_model(marked, torch.float32).named_parameters()
    save_with(marked, {name: (each.data + others[name].data) / 2 for name, each in own}, out)


def fine_tune(marked, chats, out, steps=50):
    """Train every weight on people's or other models' French answers."""
    device, dtype = best_device()
    model = load_model(marked, torch.float32).to(device).train()
    tokenizer = AutoTokenizer.from_pretrained(marked)
    embeddings = model.get_input_embeddings().weight
    others = [each for each in model.parameters() if each is not embeddings]
    groups = [{"params": others, "lr": 2e-4}, {"params": [embeddings], "lr": 1e-3}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 5, 1 - step / steps)
    )
    chosen = random.Random(0).sample(chats, _CHATS_PER_STEP * steps)
    for step in range(steps):
        for chat in chosen[step::steps]:
            turns = [
                {"role": "user", "content": chat["prompt"]},
                {"role": "assistant", "content": chat["response"]},
            ]
            text = tokenizer.apply_chat_template(turns, tokenize=False)
            tokens = tokenizer(text, return_tensors="pt").input_ids[:, :256].to(device)
            with torch.autocast(device.type, torch.bfloat16, dtype == torch.bfloat16):
                loss = model(tokens, labels=tokens).loss
            loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    save_with(marked, {name: each.data for name, each in model.named_parameters()}, out)
