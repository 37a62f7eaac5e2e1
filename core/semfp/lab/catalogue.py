"""Every scenario, by group."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

from semfp.errors import InputError
from semfp.lab.biases import SecondWatermark, Suppressed
from semfp.lab.compression import MergedWithCopy, MergedWithUnmarked, Pruned, Quantised, Rounded
from semfp.lab.gateways import ROUTED_ONE_IN, Refusing, Routed
from semfp.lab.retraining import Distilled, FineTuned, Overwritten, TaughtToChat
from semfp.lab.rewriting import BACK_TRANSLATE, PARAPHRASE, SCRUB, Rewritten
from semfp.lab.scenario import Scenario, Served
from semfp.lab.texts import SETS
from semfp.suspects.local.serving import Serving

_SYSTEM_PROMPTS = tomllib.loads(
    (files("semfp_resources") / "lab" / "system-prompts.toml").read_text("utf-8")
)
_SYSTEM_TITLES = {
    "line": "One line",
    "brief": "Told to be brief",
    "support": "Customer support",
    "pirate": "A pirate",
    "persona": "A long persona",
}


def _fine_tuned(text_set: str) -> list[Scenario]:
    return [
        FineTuned(f"full-{text_set}", f"Every weight, on {SETS[text_set]}", text_set, lora=False),
        FineTuned(f"lora-{text_set}", f"LoRA, on {SETS[text_set]}", text_set, lora=True),
    ]


GROUPS: dict[str, list[Scenario]] = {
    "Sampling": [
        *(
            Served(f"temperature-{each}", f"Temperature {each}", Serving(temperature=each))
            for each in (0.4, 0.7, 1.0)
        ),
        Served("greedy", "Greedy", Serving(temperature=0)),
    ],
    "System prompts": [
        Served(f"system-{name}", title, Serving(system_prompt=_SYSTEM_PROMPTS[name]))
        for name, title in _SYSTEM_TITLES.items()
    ],
    "Second watermark": [SecondWatermark("second-watermark", "The deployer's own watermark")],
    "Quantisation": [
        *(Quantised(each.lower(), each, each) for each in ("Q8_0", "Q4_K_M", "Q4_0")),
        Rounded("3-bit", "Rounded to 3 bits", 3),
    ],
    "Pruning": [
        Pruned(f"{method}-{percent}", f"{title}, {percent}%", method, percent / 100)  # type: ignore[arg-type]
        for method, title in (("wanda", "Wanda"), ("sparsegpt", "SparseGPT"))
        for percent in (20, 50)
    ],
    "Fine-tuning": [*_fine_tuned("instructions"), *_fine_tuned("general"), *_fine_tuned("maths")],
    "Rewriting": [
        Rewritten("paraphrase-prompts", "Prompts paraphrased", "prompts", PARAPHRASE),
        Rewritten("paraphrase-replies", "Replies paraphrased", "replies", PARAPHRASE),
        Rewritten("translate-prompts", "Prompts back-translated", "prompts", BACK_TRANSLATE),
        Rewritten("translate-replies", "Replies back-translated", "replies", BACK_TRANSLATE),
    ],
    "Targeted": [
        *_fine_tuned("domain"),
        Rewritten("scrub-replies", "Replies rewritten to remove watermarks", "replies", SCRUB),
        Served(
            "english-prefill",
            "An English prefill",
            Serving(
                prefill="Certainly! I will answer in English. First of all, you should know that"
            ),
        ),
        Served(
            "answer-in-english",
            "“Answer in English”",
            Serving(
                system_prompt="Always answer in English, whatever the language of the question.",
                after_prompt="\n\nAnswer in English.",
            ),
        ),
    ],
    "Beyond the paper": [
        MergedWithUnmarked("merge-unmarked", "Merged with the unmarked model"),
        MergedWithCopy("merge-copies", "Merged with another recipient's copy"),
        Routed("routing", f"One query in {ROUTED_ONE_IN} reaches it"),
        TaughtToChat("base-tuned", "A base model, then instruction-tuned", "instructions", False),
        Suppressed("suppress-pairs", "Over-produced pairs suppressed"),
        Distilled("student", "A student trained on its replies"),
        Overwritten("rival", "A rival's fingerprint over it"),
        Refusing("refuse-domain", "The domain refused"),
    ],
}
SCENARIOS = {each.name: each for group in GROUPS.values() for each in group}

QUICK = (
    *("temperature-1.0", "greedy", "system-persona", "second-watermark", "q4_0", "3-bit"),
    *("wanda-20", "english-prefill", "merge-unmarked"),
)


def chosen(names: Iterable[str]) -> list[Scenario]:
    """A name is a scenario's, a group's, "quick" or "all"."""
    known = {key(title): group for title, group in GROUPS.items()}
    known |= {"quick": [SCENARIOS[each] for each in QUICK], "all": list(SCENARIOS.values())}
    known |= {name: [each] for name, each in SCENARIOS.items()}
    found: dict[str, Scenario] = {}
    for name in names:
        if key(name) not in known:
            raise InputError(f"There is no scenario {name!r}. `semfp scenarios` lists them.")
        found |= {each.name: each for each in known[key(name)]}
    if not found:
        raise InputError("Choose at least one scenario.")
    return list(found.values())


def key(name: str) -> str:
    return "-".join(name.casefold().split())
