"""Each domain, recipe and kind of model, marked within a time limit and then audited."""

from bench import Bench, print_row

from semfp.embedding.recipe import preset
from semfp.suspects.local.gguf_file import GgufFile
from semfp.suspects.local.model_folder import ModelFolder

PROMPTS = {"french": "fr", "maths": "math", "medicine": "medicine"}
KINDS = {
    "maths": {"domains": ["maths"], "recipe": preset("default", minutes=4.0)},
    "two": {"domains": ["french", "medicine"], "recipe": preset("default", minutes=6.0, delta=2.5)},
    "lora": {"domains": ["french"], "recipe": preset("lora", minutes=5.0, delta=3.0)},
    "base": {
        "model": "distilbert/distilgpt2",
        "domains": ["medicine"],
        "recipe": preset("default", minutes=3.0, delta=2.5),
    },
}


def marked(bench, kind):
    bench.embedding_seconds(kind, **KINDS[kind])
    return [each.name for each in bench.workspace.fingerprints() if each.key == kind]


def main():
    bench = Bench(__doc__)
    print_row(
        "Fingerprint",
        "Seconds",
        "Steps",
        "Green gain",
        "Private prompts",
        "Detected at",
        "Perplexity: in, out",
    )
    for kind, settings in KINDS.items():
        seconds = bench.embedding_seconds(kind, **settings)
        for each in map(bench.workspace.fingerprint, marked(bench, kind)):
            converts = each.profile.reference_sha256
            suspect = GgufFile(bench.gguf(kind)) if converts else ModelFolder(bench.folder(kind))
            prompts = bench.prompts(PROMPTS[each.profile.domain])
            standing = bench.audit(
                each.name, suspect, each.name, prompts=prompts, max_queries=300, until="verdict"
            )
            training, check = each.training, each.check
            pairs = (check.perplexity_inside, check.perplexity_outside)
            rises = (f"{after / before - 1:+.1%}" for before, after in pairs)
            figures = (training.steps, f"{training.green_gain:.1%}", training.private_prompts)
            print_row(each.name, round(seconds), *figures, standing.detected_at, *rises)


if __name__ == "__main__":
    main()
