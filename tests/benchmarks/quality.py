"""Perplexity and multiple-choice accuracy of a model folder, on held-out data."""

import math

import torch

from semfp.embedding.anatomy import Head, final_states
from semfp.embedding.examples import ChatEncoder, Example
from semfp.embedding.model_folder import best_device, load_model

TEXTS = 50  # Of each kind: answers to prompts, and passages.
MAX_TOKENS = 256
_PACK_TOKENS = 600


def measure(bench, folder):
    device, dtype = best_device()
    model, encoder = load_model(folder, dtype).to(device), ChatEncoder(folder)
    figures = {}
    for language in ("fr", "en"):
        answered = [row for row in bench.rows(f"prompts-{language}") if row.get("response")]
        chats = [(row["prompt"], row["response"]) for row in answered[:TEXTS]]
        passages = bench.rows(f"text-{language}")[:TEXTS]
        chats += [("", row["text"]) for row in passages]
        examples = [encoder.example(*chat, MAX_TOKENS) for chat in chats]
        predicted = sum(len(each.tokens) - each.reply_start for each in examples)
        figures[language] = math.exp(sum(_losses(model, examples)) / predicted)

    questions, examples = bench.rows("mcq-en"), []
    for row in questions:
        opening = encoder.tokenizer.encode(f"Question: {row['question']}\nAnswer:")
        endings = (encoder.tokenizer.encode(f" {choice}") for choice in row["choices"])
        examples += [Example(opening + ending, len(opening)) for ending in endings]
    chosen = torch.tensor(_losses(model, examples)).view(-1, 4).argmin(1).tolist()
    right = sum(row["answer"] == choice for row, choice in zip(questions, chosen, strict=True))
    return figures | {"accuracy": 100 * right / len(questions)}


@torch.no_grad()
def _losses(model, examples):
    """Each reply's negative log-likelihood."""
    head, packs, losses = Head.of(model, model.device, model.dtype), [[]], []
    for example in examples:
        if sum(len(each.tokens) for each in packs[-1]) > _PACK_TOKENS:
            packs.append([])
        packs[-1].append(example)
    for pack in packs:
        sequences = [torch.tensor(each.tokens, device=model.device) for each in pack]
        states = final_states(model, sequences, model.dtype).split([len(s) for s in sequences])
        inputs = [own[each.reply_start - 1 : -1] for own, each in zip(states, pack, strict=True)]
        wanted = [own[each.reply_start :] for own, each in zip(sequences, pack, strict=True)]
        logits = head.logits(torch.cat(inputs), head.weight)
        each_token = torch.nn.functional.cross_entropy(logits, torch.cat(wanted), reduction="none")
        losses += [part.sum().item() for part in each_token.split([len(w) for w in wanted])]
    return losses
