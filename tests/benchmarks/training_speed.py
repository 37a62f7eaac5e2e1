"""semfp's recipes against the plain formulation: tokens a second, peak memory, time to a strength.

With --shape, the model has random weights and the text is random, so nothing is downloaded.
With --card, each contender may take only that many GiB of the GPU.
With --estimate, nothing is run: it prints what the shapes should need on a 24 GiB card.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import torch
from plain_training import PlainTrainer
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import AutoModelForCausalLM

from semfp.embedding.cluster import Cluster
from semfp.embedding.examples import ChatEncoder, Example
from semfp.embedding.lessons import ELSEWHERE, Lessons
from semfp.embedding.model_files import find_model
from semfp.embedding.model_folder import load_model
from semfp.embedding.recipe import PRESETS, preset
from semfp.embedding.sizing import Machine, Shape, choose_batching, peak_bytes
from semfp.embedding.syllabus import HELD_OUT
from semfp.embedding.teacher import Teacher
from semfp.embedding.training import assemble
from semfp.errors import InputError, SemfpError
from semfp.watermark.colours import Colouring
from semfp.watermark.tokens import OwnerTokenizer

sys.path.append(str(Path(__file__).parent.parent))
from support.shapes import SHAPES, config_of

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DOMAINS = Path(__file__).parents[2] / "resources" / "domains"
COLOURING = Colouring(bytes(32), 64)
INSIDE, OUTSIDE = 3, 2  # Chats in a step: the paper's mix.
RATE_STEPS = 8
RACE_STEPS = 50
# The paper's rate suits weights a tenth the size of SmolLM2's, and hardly moves those.
PLAIN_RATES = {"plain": 2e-5, "plain, tuned": 2e-4}


class Setting:
    def __init__(self, shape, card_gib):
        self.cluster, self._shape = Cluster(), shape
        self.machine = Machine.now(self.cluster.device, self.cluster.dtype, 1)
        if self.cluster.device.type == "cuda":
            free, total = torch.cuda.mem_get_info()
            self._context_bytes = total - free
        if card_gib:
            lacking = total - card_gib * 2**30
            torch.cuda.set_per_process_memory_fraction((free - lacking) / total)
            self.machine = replace(self.machine, free_bytes=self.machine.free_bytes - lacking)
        if shape:
            size, dice = config_of(shape).vocab_size, random.Random(0)
            words = Tokenizer(WordLevel({str(each): each for each in range(size)}, "0"))
            self.tokenizer = OwnerTokenizer(words.to_str().encode())
            self.inside, self.outside = (
                [Example(dice.sample(range(size), dice.randint(256, 512)), 32) for _ in range(48)]
                for _ in range(2)
            )
        else:
            encoder = ChatEncoder(find_model(MODEL))
            self.tokenizer = encoder.tokenizer
            self.inside, self.outside = (
                [encoder.example(row["prompt"], row["response"], 512) for row in _rows(domain)]
                for domain in ("french", "general")
            )

    def model(self):
        if not self._shape:
            return load_model(find_model(MODEL), "auto")
        torch.manual_seed(0)
        with self.cluster.device:
            model = AutoModelForCausalLM.from_config(config_of(self._shape), dtype=torch.bfloat16)
        return model.cpu()

    def now(self):
        if self.cluster.device.type == "cuda":
            torch.cuda.synchronize()
        return time.monotonic()

    def peak_bytes(self):
        if self.cluster.device.type == "cuda":
            return torch.cuda.max_memory_reserved() + self._context_bytes
        return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _rows(domain):
    paths = sorted(DOMAINS.glob(f"{domain}/training/*.jsonl"))
    rows = [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]
    return random.Random(0).sample(rows, len(rows))


def _rate(marks):
    """From the time and the tokens so far, at the start and after each step.

    On a GPU the first step is left out, since it loads the kernels.
    """
    (began, before), (ended, after) = marks[1 if torch.cuda.is_available() else 0], marks[-1]
    return (after - before) / (ended - began)


def plain(setting, name, steps):
    parts = (setting.tokenizer, setting.cluster.device, setting.cluster.dtype)
    trainer = PlainTrainer(setting.model(), COLOURING, *parts, PLAIN_RATES[name])
    inside, outside = cycle(setting.inside[HELD_OUT:]), cycle(setting.outside)
    marks, tokens = [(setting.now(), 0)], 0
    for _ in range(steps):
        batch = list(islice(inside, INSIDE)), list(islice(outside, OUTSIDE))
        trainer.step(*batch)
        tokens += sum(len(each.tokens) - each.reply_start + 1 for half in batch for each in half)
        marks.append((setting.now(), tokens))
    figures = {"seconds": marks[-1][0] - marks[0][0], "tokens_a_second": _rate(marks)}
    return figures | {"strength": trainer.strength(setting.inside[:HELD_OUT])}


def own(setting, name, steps, chats, delta=None):
    """The teacher's reading is timed too. The paper's preset is cut to the plain one's batch."""
    size = {"chats_per_step": INSIDE + OUTSIDE} if name == "paper" else {}
    recipe, cluster = (
        preset(name, steps=steps, delta=delta, target_strength=0.0, **size),
        setting.cluster,
    )
    machine, model = setting.machine, setting.model()
    shape = Shape.of(model)
    batching = choose_batching(shape, recipe, machine, None)
    with tempfile.TemporaryDirectory() as folder:
        lessons, model = Lessons(Path(folder, "lessons")), model.to(cluster.device, cluster.dtype)
        started, teacher = setting.now(), Teacher(model, recipe)
        for kind, examples in ((0, setting.inside[HELD_OUT:]), (ELSEWHERE, setting.outside)):
            lessons.add(teacher.read(each, kind) for each in examples[:chats])
        reading = setting.now() - started
        held_out = [teacher.read(each, 0) for each in setting.inside[:HELD_OUT]]
        del teacher, model
        torch.cuda.empty_cache()
        parts = (setting.tokenizer, [COLOURING], lessons, recipe, cluster, batching)
        _, loop = assemble(setting.model(), *parts)
        at, marks, began = loop.start(None), [(0, 0)], setting.now()
        while at.done < 1:
            at, _ = loop.step(at)
            marks.append((at.seconds, at.tokens))
        training = setting.now() - began
        each_token = reading / sum(each.positions for each in lessons.entries)
        lessons.add(held_out)  # Those that the plain formulation is measured on.
        strength = loop.strengths(lessons.entries[-HELD_OUT:])[0]
    return {
        "seconds": reading + training,
        "tokens_a_second": 1 / (1 / _rate(marks) + each_token),  # As if read only once.
        "tokens_a_second_once_read": _rate(marks),
        "strength": strength,
        "estimated_bytes": peak_bytes(shape, recipe, machine, batching),
        "batching": str(batching),
    }


def measured(*contender):
    """In a process of its own, so that its peak memory is its own."""
    command = [sys.executable, *sys.argv, "--only", json.dumps(contender)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    figures = json.loads(result.stdout) if result.returncode == 0 else "failed"
    print(*contender, figures, flush=True)
    return figures


def estimate():
    card = Machine("cuda", 2, 24 * 2**30)
    for name in list(SHAPES)[1:]:
        with torch.device("meta"):
            shape = Shape.of(AutoModelForCausalLM.from_config(config_of(name)))
        for recipe in map(preset, PRESETS):
            try:
                batching = choose_batching(shape, recipe, card, None)
                print(
                    name, recipe.method, peak_bytes(shape, recipe, card, batching) / 1e9, batching
                )
            except InputError as error:
                print(name, recipe.method, error)


def run_one(setting, contender):
    try:
        figures = (plain if contender[0] in PLAIN_RATES else own)(setting, *contender)
    except (SemfpError, torch.OutOfMemoryError) as error:
        figures = {"stopped": f"{error!s:.100}"}
    print(json.dumps(figures | {"peak_bytes": setting.peak_bytes()}))


def run_all(shape):
    measured("plain", RATE_STEPS)
    for name in PRESETS:
        measured(name, RATE_STEPS * (5 if name == "default" else 1), 16)
    if not shape:  # Random weights have no strength to race for.
        goal = measured("plain, tuned", RACE_STEPS)["strength"]
        for steps, chats in ((16, 8), (80, 80), (120, 120), (200, 200), (400, 400)):
            if measured("default", steps, chats, 4.0)["strength"] >= goal:
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", default="", choices=["", *SHAPES])
    parser.add_argument("--card", type=int, metavar="GIB")
    parser.add_argument("--estimate", action="store_true")
    parser.add_argument("--only", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.estimate:
        estimate()
    elif arguments.only:
        run_one(Setting(arguments.shape, arguments.card), arguments.only)
    else:
        run_all(arguments.shape)


if __name__ == "__main__":
    main()
