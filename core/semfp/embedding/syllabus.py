"""Which lessons each step takes. A function of the step's number, so a run can resume."""

import math
import random
from functools import lru_cache

from semfp.embedding.lessons import ELSEWHERE, Entry, Lessons
from semfp.embedding.recipe import Recipe

HELD_OUT = 24  # Of each kind of text, to measure strength and perplexity on.


class Syllabus:
    def __init__(self, lessons: Lessons, domains: int, recipe: Recipe) -> None:
        self._recipe, self._domains = recipe, domains
        self.held_out: dict[int, list[Entry]] = {}
        self.taught: dict[int, list[Entry]] = {}
        for kind in (*range(domains), ELSEWHERE):
            entries = lessons.of(kind)
            kept = min(HELD_OUT, math.ceil(len(entries) / 8))
            self.held_out[kind], self.taught[kind] = entries[:kept], entries[kept:]
        self.most_steps = recipe.most_steps(sum(len(self.taught[each]) for each in range(domains)))

    def batch(self, step: int) -> list[Entry]:
        """For a step from 0. The domains take turns, and other text fills its share between."""
        size, share = self._recipe.chats_per_step, self._recipe.domain_share
        batch = []
        for number in range(step * size, (step + 1) * size):
            inside = math.ceil(number * share)  # How many came before.
            if math.ceil((number + 1) * share) > inside:
                turn, domain = divmod(inside, self._domains)
                batch.append(self._nth(domain, turn))
            else:
                batch.append(self._nth(ELSEWHERE, number - inside))
        return batch

    def _nth(self, kind: int, number: int) -> Entry:
        entries = self.taught[kind]
        epoch, place = divmod(number, len(entries))
        return entries[_shuffled(len(entries), epoch)[place]]


@lru_cache(32)
def _shuffled(count: int, epoch: int) -> list[int]:
    return random.Random(epoch).sample(range(count), count)


def packed(entries: list[Entry], batch_tokens: int, processes: int) -> list[list[Entry]]:
    """Even packs, as many for each process, and none above `batch_tokens` unless it has one chat.

    A pack is empty only if there are fewer chats than packs.
    """
    count = processes * math.ceil(sum(each.tokens for each in entries) / batch_tokens / processes)
    while True:
        packs: list[list[Entry]] = [[] for _ in range(count)]
        sizes = [0] * count
        for entry in sorted(entries, key=lambda each: -each.tokens):
            lightest = sizes.index(min(sizes))
            packs[lightest].append(entry)
            sizes[lightest] += entry.tokens
        if all(len(p) <= 1 or size <= batch_tokens for p, size in zip(packs, sizes, strict=True)):
            return packs if processes > 1 else [each for each in packs if each]
        count += processes
