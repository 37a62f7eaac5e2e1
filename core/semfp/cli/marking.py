"""The commands that mark models: domains, embedding, its jobs, and GGUF export."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import Checkout, Fingerprint, group

app = typer.Typer()
domain_app = group(app, "domain", "List, add and remove domains.")
job_app = group(app, "job", "Resume or drop an unfinished embedding, or run one on a server.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Model = Annotated[str, typer.Option(help="A model folder, or a Hugging Face id.")]
Out = Annotated[Path, typer.Option(help="A new folder for the marked model.")]
Domains = Annotated[
    list[str] | None,
    typer.Option(help="The kind of prompt that shows the mark: french by default. Repeatable."),
]
RecipeName = Annotated[str, typer.Option(help="default, lora, full or paper.")]
Delta = Annotated[float | None, typer.Option(help="δ, added to green logits: 1.8 by default.")]
BatchTokens = Annotated[
    int | None, typer.Option(min=1, help="Tokens in one pass. By default, as many as fit.")
]


@app.command()
def embed(
    fingerprint: Fingerprint,
    key: Annotated[str, typer.Option(help="The key that the fingerprint derives from.")],
    model: Model,
    out: Annotated[Path | None, typer.Option(help="A new folder for the marked model.")] = None,
    domain: Domains = None,
    recipient: Annotated[
        list[str] | None, typer.Option(help="Whom a copy is for. Repeat it for a copy each.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Finish a copy within this time.")] = None,
    recipe: RecipeName = "default",
    strength: Annotated[
        float | None,
        typer.Option(help="Train until this share of green tokens is gained. 0 sets no target."),
    ] = None,
    delta: Delta = None,
    gamma: Annotated[float | None, typer.Option(help="γ, the share of green pairs.")] = None,
    regulariser_weight: Annotated[
        float | None, typer.Option("--lambda", help="λ, the weight of keeping other text as it is.")
    ] = None,
    mix: Annotated[float | None, typer.Option(help="The domain's share of the chats.")] = None,
    steps: Annotated[int | None, typer.Option(help="The most training steps.")] = None,
    pool: Annotated[
        str,
        typer.Option(
            help="Who writes the audit prompts: private (the unmarked model, if it can), public "
            "(nobody), or a GGUF file, model folder or API URL."
        ),
    ] = "private",
    pool_model: Annotated[str, typer.Option(help="The model's name at that URL.")] = "",
    batch_tokens: BatchTokens = None,
    llama_cpp: Checkout = None,
    save_job: Annotated[
        Path | None, typer.Option(help="In place of --out: a file for `semfp job run` on a server.")
    ] = None,
) -> None:
    """Train a new fingerprint into a copy of a model. If it is stopped, run it again to go on."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.results import present_releases
    from semfp.cli.suspects import open_model
    from semfp.cli.terminal import follow, open_workspace
    from semfp.embedding import job
    from semfp.embedding.order import EmbedRequest, Pool
    from semfp.embedding.recipe import preset
    from semfp.errors import InputError
    from semfp.transfer import jobs

    if bool(out) == bool(save_job):
        raise InputError("Give either --out, or --save-job to train elsewhere.")
    workspace = open_workspace()
    named: dict[str, Pool] = {"private": "private", "public": "public"}
    request = EmbedRequest(
        name=fingerprint,
        key=key,
        model=model,
        out=out or Path(),
        domains=domain or ["french"],
        recipients=recipient or [],
        recipe=preset(
            recipe,
            minutes=minutes,
            target_strength=strength,
            delta=delta,
            gamma=gamma,
            regulariser_weight=regulariser_weight,
            domain_share=mix,
            steps=steps,
        ),
        pool=named.get(pool.lower()) or open_model(workspace, pool, pool_model),
        llama_cpp=llama_cpp,
        batch_tokens=batch_tokens,
    )
    if save_job:
        saved = follow(jobs.save_job(workspace, request, save_job, file_passphrase(is_new=True)))
        say(f"Wrote {saved}. On the server: semfp job run {saved.name} --out marked")
    else:
        present_releases(workspace, follow(job.embed(workspace, request)))


@app.command()
def preflight(
    model: Model, domain: Domains = None, recipe: RecipeName = "default", delta: Delta = None
) -> None:
    """Say whether a domain will carry a mark, and estimate the memory and time of marking."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow, open_workspace
    from semfp.embedding import job
    from semfp.embedding.recipe import preset

    checking = job.preflight(
        open_workspace(), model, domain or ["french"], preset(recipe, delta=delta)
    )
    say("\n".join(follow(checking).describe()))


@app.command("release-check")
def release_check(
    fingerprint: Fingerprint,
    out: Annotated[Path | None, typer.Option(help="A PDF with plots, samples and hashes.")] = None,
) -> None:
    """Show the check that ended a fingerprint's training."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.embedding.release_wording import describe_release
    from semfp.reports.release_check import write_release_check

    found = open_workspace().fingerprint(fingerprint)
    say(f"Wrote {write_release_check(found, out)}." if out else "\n".join(describe_release(found)))


@app.command("export-gguf")
def export_gguf(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path, typer.Option(help="The GGUF file to write.")],
    quant: Annotated[str, typer.Option(help="F16, Q8_0, Q4_K_M, Q4_0 and others.")] = "Q4_K_M",
    llama_cpp: Checkout = None,
) -> None:
    """Convert a model folder to a quantised GGUF file."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow
    from semfp.embedding import export

    say(follow(export.export_gguf(folder, quant, out, llama_cpp=llama_cpp)).describe())


@job_app.command("resume")
def resume_job(name: Name, batch_tokens: BatchTokens = None) -> None:
    """Go on from the last checkpoint."""
    from semfp.cli.results import present_releases
    from semfp.cli.terminal import follow, open_workspace
    from semfp.embedding import job

    workspace = open_workspace()
    present_releases(workspace, follow(job.resume_job(workspace, name, None, batch_tokens)))


@job_app.command("drop")
def drop_job(name: Name) -> None:
    """Delete an unfinished job's checkpoints, and free its name."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.embedding import job

    job.drop_job(open_workspace(), name)
    say("Dropped.")


@job_app.command("run")
def run_job(
    file: Annotated[Path, typer.Argument(metavar="FILE.semfp")],
    out: Out,
    model: Annotated[str, typer.Option(help="Where the job's model is on this machine.")] = "",
    batch_tokens: BatchTokens = None,
) -> None:
    """Run a saved job, with no workspace. If it is stopped, run it again to go on."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import follow
    from semfp.embedding.release_wording import describe_release
    from semfp.transfer import jobs

    passphrase = file_passphrase(is_new=False)
    result = follow(jobs.run_job(file, passphrase, out, model=model, batch_tokens=batch_tokens))
    if result:
        fingerprints, path = result
        say("\n".join(line for each in fingerprints for line in describe_release(each)))
        say(f"Without {path} nothing can be detected. Take it home, and run `semfp import` on it.")


@domain_app.command("list")
def list_domains() -> None:
    """List the domains."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.domains import domain_names, load_domain
    from semfp.domains.own import describe_domain

    workspace = open_workspace()
    for name in domain_names(workspace):
        say(describe_domain(load_domain(name, workspace)))


@domain_app.command("add")
def add_domain(
    name: Name,
    text: Annotated[
        list[Path] | None, typer.Option(help="A file of chats or passages. Repeatable.")
    ] = None,
    data_set: Annotated[
        str, typer.Option("--dataset", help="A Hugging Face data set, as ID or ID:CONFIGURATION.")
    ] = "",
    rows: Annotated[int, typer.Option(help="How many of the data set's rows to take.")] = 5000,
    prompts: Annotated[
        Path | None, typer.Option(help="Audit prompts. With no other text, the model answers most.")
    ] = None,
    neighbours: Annotated[
        list[Path] | None, typer.Option(help="Similar text that must not carry the mark.")
    ] = None,
) -> None:
    """Make a domain from your own text."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow, open_workspace
    from semfp.domains import own

    request = own.DomainRequest(
        name=name,
        text=text or [],
        data_set=data_set,
        most_rows=rows,
        prompts=prompts,
        neighbours=neighbours or [],
    )
    say(own.describe_domain(follow(own.add_domain(open_workspace(), request))))


@domain_app.command("remove")
def remove_domain(name: Name) -> None:
    """Remove a domain that you added. Its fingerprints keep all that they need."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.domains import Domain

    workspace = open_workspace()
    workspace.remove(workspace.one(Domain, name))
    say("Removed.")
