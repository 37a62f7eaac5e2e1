"""Measures a domain's entropy and the machine's speed on a few chats, before the long work."""

import math
import random
import time

import torch

from semfp.domains import Domain
from semfp.embedding.examples import ChatEncoder
from semfp.embedding.forecast import SAMPLE_CHATS, DomainForecast, Forecast
from semfp.embedding.lessons import Lesson
from semfp.embedding.recipe import Recipe
from semfp.embedding.sizing import Batching, Machine, Shape, disk_bytes, peak_bytes
from semfp.embedding.teacher import Teacher

_TRAINING_OVERHEAD = 1.2  # Losses and the optimiser, over the matrix products alone.
# What a release check costs for each domain, in tokens that the teacher could have read.
_SAMPLING_TOKENS, _SCORING_TOKENS = 80_000, 130_000


def forecast(
    teacher: Teacher,
    encoder: ChatEncoder,
    domains: list[Domain],
    recipe: Recipe,
    copies: int,
    temperature: float,
    fit: tuple[Shape, Machine, Batching],
) -> Forecast:
    found, tokens, started = [], 0, time.monotonic()
    for domain in domains:
        chats = random.Random(0).sample(domain.chats, min(SAMPLE_CHATS, len(domain.chats)))
        examples = (encoder.example(c.prompt, c.response, recipe.max_tokens) for c in chats)
        lessons = [teacher.read(each, 0) for each in examples]
        found.append(_outlook(domain.name, teacher, lessons, recipe, temperature))
        tokens += sum(len(lesson.tokens) for lesson in lessons) // len(lessons)
    each_chat = tokens / len(domains)
    each_token_s = (time.monotonic() - started) / (tokens * SAMPLE_CHATS)

    shape, machine, batching = fit
    inside = sum(len(domain.chats) + len(domain.unanswered) for domain in domains)
    read = each_chat * (inside + len({c for domain in domains for c in domain.general_chats}))
    taught = each_chat * recipe.chats_per_step * recipe.most_steps(inside) / machine.processes
    each_copy = _TRAINING_OVERHEAD * shape.step_cost(recipe) * taught
    each_copy += (_SAMPLING_TOKENS + _SCORING_TOKENS) * len(domains)
    return Forecast(
        domains=found,
        target=recipe.target_strength,
        device=machine.device,
        batch_tokens=batching.tokens,
        recompute=batching.recompute,
        memory_bytes=peak_bytes(shape, recipe, machine, batching),
        free_memory_bytes=machine.free_bytes,
        disk_bytes=disk_bytes(shape, recipe, machine, round(read), copies),
        check_seconds=each_token_s * _SCORING_TOKENS * len(domains),
        seconds=min(
            each_token_s * (read + copies * each_copy), 60 * copies * (recipe.minutes or math.inf)
        ),
    )


def _outlook(
    name: str, teacher: Teacher, lessons: list[Lesson], recipe: Recipe, temperature: float
) -> DomainForecast:
    """Any random colours will do for this, and the real ones do not exist yet."""
    entropies, gains, dice = [], [], torch.Generator().manual_seed(0)
    for lesson in lessons:
        logits = teacher.candidate_logits(lesson).cpu()
        entropies.append(torch.special.entr((logits / temperature).softmax(-1)).sum(-1))
        green = torch.rand(logits.shape, generator=dice) < recipe.gamma
        gains.append(((logits + recipe.delta * green).softmax(-1) - logits.softmax(-1)) * green)
    return DomainForecast(
        name=name,
        entropy_bits=torch.cat(entropies).mean().item() / math.log(2),
        ceiling=torch.cat(gains).sum(-1).mean().item(),
    )
