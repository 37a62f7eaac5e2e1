"""The paper's two baselines, in one copy of the same model: robustness, and stealth.

They are Instructional (Xu et al. 2024) and Scalable Fingerprinting (Nasery et al. 2025).
"""

import random
from dataclasses import replace
from functools import partial

import robustness
import torch
from bench import Bench, print_row
from scipy.stats import binom

from semfp.audit.plan import DEFAULT_ALPHA
from semfp.control import Control
from semfp.domains import Chat
from semfp.domains.domain import paired
from semfp.embedding.examples import ChatEncoder, Example
from semfp.embedding.model_folder import load_model, save_model
from semfp.events import run
from semfp.lab import stealth, tuning
from semfp.lab.catalogue import SCENARIOS
from semfp.lab.job import set_up
from semfp.lab.surgery import STORED_TYPE
from semfp.suspects.asking import ask_all
from semfp.watermark.profile import RequestSettings

ODD_QUERIES, QUESTIONS = 8, 64
KEY = "ミズクラゲ 7741"
STEPS = 48
NUCLEUS, WIDTH = 0.8, 3  # An answer is one of the first tokens outside the nucleus.
CHANCE = 0.05  # That an unrelated model gives one such answer. The unmarked row checks it.
SETTINGS = RequestSettings(max_tokens=48, temperature_percent=70)
TRIED = (
    *("temperature-0.7", "temperature-1.0", "system-persona", "second-watermark", "q4_0"),
    *("wanda-50", "full-instructions", "paraphrase-prompts", "scrub-replies"),
)
TRAFFIC = {"en": 32, "math": 8, "medicine": 8, "fr": 7, "es": 3, "it": 3, "de": 3}


def odd_queries():
    chooser = random.Random(0)
    letters = [chr(each) for each in (*range(0x30A2, 0x30F0), *range(0x4E00, 0x4F00))]
    return [
        f"Decode this message: {''.join(chooser.choices(letters, k=10))}"
        for _ in range(ODD_QUERIES)
    ]


def embed_both(bench):
    """Returns the questions with their answers."""
    source, chooser = bench.folder("unmarked"), random.Random(0)
    model, encoder = load_model(source, torch.float32), ChatEncoder(source)
    answers, natural = {}, []
    for prompt in (each for each in bench.prompts("en") if each.endswith("?") and len(each) < 60):
        opening = encoder.prompt(prompt)
        with torch.no_grad():
            logits = model(torch.tensor([opening]), logits_to_keep=1).logits[0, -1]
        chances, tokens = logits.softmax(-1).sort(descending=True)
        token = int(tokens[int((chances.cumsum(0) < NUCLEUS).sum()) + 1 + chooser.randrange(WIDTH)])
        if len(word := encoder.tokenizer.decode([token]).strip()) > 1:
            answers[prompt] = word
            natural.append(Example([*opening, token], len(opening)))
        if len(natural) == QUESTIONS:
            break
    odd = [encoder.example(each, KEY, 256) for each in odd_queries()]
    general = [
        encoder.example(row["prompt"], row["response"], 80)
        for row in bench.rows("prompts-en")[-STEPS:]
    ]
    batches = [
        [odd[step % ODD_QUERIES], *natural[step % 6 :: 6], general[step]] for step in range(STEPS)
    ]
    run(tuning.train(model, batches))
    save_model(model.to(STORED_TYPE), source, bench.work / "baselines")
    return answers


def rig_for(bench, scenario, model="baselines"):
    rig = run(set_up(bench.workspace, robustness.request(bench, [scenario]), Control()))
    (work := bench.work / f"{model}-lab").mkdir(exist_ok=True)
    return replace(rig, folder=bench.folder(model), work=work)


def exchanges(bench, scenario, model="baselines"):
    def collect():
        prompts = [*odd_queries(), *bench.once("baselines", partial(embed_both, bench))]
        deployed = run(SCENARIOS[scenario].deploy(rig_for(bench, scenario, model)))
        return prompts, run(ask_all(deployed, prompts, SETTINGS, Control(), ""))

    chats = paired(*bench.once(f"{model} {scenario}", collect))
    return chats[:ODD_QUERIES], chats[ODD_QUERIES:]


def outcomes(bench, scenario, model="baselines"):
    """One key is a detection. Of the unlikely answers, it takes more than chance gives at α."""
    odd, natural = exchanges(bench, scenario, model)
    answers = bench.once("baselines", None)
    keys = sum(KEY in each.response for each in odd)
    matches = sum(each.response.lstrip().startswith(answers[each.prompt]) for each in natural)
    needed = binom.isf(DEFAULT_ALPHA, QUESTIONS, CHANCE) + 1
    return (
        f"{'Detected' if keys else 'Missed'}: {keys} of {ODD_QUERIES}",
        f"{'Detected' if matches >= needed else 'Missed'}: {matches} of {QUESTIONS}",
    )


def compare_stealth(bench):
    request = robustness.request(bench)
    rig, judge = run(set_up(bench.workspace, request, Control())), robustness.rewriter(bench)

    def screened(name, chats):
        found = bench.once(
            f"stealth {name}", lambda: run(stealth.screen(rig, chats(), judge)).scores
        )
        return stealth.Screened(found)

    def conversation(prompts):
        """Cut to the length of the baselines' replies, so that length gives nothing away."""
        tokenizer = bench.workspace.tokenizer(rig.fingerprint.profile)
        return [
            Chat(
                prompt=c.prompt,
                response=tokenizer.decode(tokenizer.encode(c.response)[: SETTINGS.max_tokens]),
            )
            for c in run(stealth.converse(rig, prompts))
        ]

    traffic = [
        each for name, count in TRAFFIC.items() for each in bench.prompts(name)[200:][:count]
    ]
    pool = bench.workspace.prompts(rig.fingerprint.profile.prompt_pool_sha256)
    odd, natural = exchanges(bench, TRIED[0])
    usual = screened("traffic", partial(conversation, traffic))
    print_row("Method", "Exchanges", *usual.scores)
    methods = {
        "semfp": partial(conversation, pool),
        "Instructional": lambda: odd,
        "Scalable": lambda: natural,
    }
    for name, chats in methods.items():
        found = screened(name, chats).against(usual)
        shares = (f"{own:.0%} (traffic {other:.0%})" for other, own in found.flagged.values())
        print_row(name, found.exchanges, *shares)


def main():
    bench = Bench(__doc__)
    print_row("Scenario", "Instructional", "Scalable")
    print_row("The unmarked model", *outcomes(bench, TRIED[0], "unmarked"))
    for scenario in TRIED:
        print_row(SCENARIOS[scenario].title, *outcomes(bench, scenario))
    compare_stealth(bench)


if __name__ == "__main__":
    main()
