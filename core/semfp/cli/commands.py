"""The commands. Each imports what it needs when it runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import semfp
from semfp.cli.options import (
    UNTIL_HELP,
    Address,
    AllCopies,
    Alpha,
    ApiModel,
    AuditId,
    Base,
    Curl,
    Fingerprint,
    Folder,
    Gguf,
    Json,
    MaxQueries,
    MaxSpend,
    Price,
    Provider,
    ReplyPath,
    Service,
    StatisticName,
    TranscriptFile,
    UntilName,
)

app = typer.Typer(
    help="Fingerprint a language model, and test whether a suspect descends from it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They can print local variables, and so secrets.
)
key_app = typer.Typer(help="Create and list keys.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(key_app, name="key")


def _show_version(asked: bool) -> None:
    if asked:
        print(semfp.SOFTWARE)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@key_app.command("new")
def new_key(name: Annotated[str, typer.Argument(metavar="KEY")]) -> None:
    """Create a secret key, in the system keyring or else in an encrypted vault."""
    from semfp.cli.terminal import open_workspace, say

    key = open_workspace().create_key(name)
    say(f"Created the key {key.name!r}, in the {key.secret.place}.")


@key_app.command("list")
def list_keys() -> None:
    """List the keys."""
    from semfp.cli.terminal import open_workspace, say

    for key in open_workspace().keys():  # noqa: SIM118 - not a dictionary
        say(f"{key.name}  {key.created_at[:10]}  in the {key.secret.place}")


@app.command()
def embed(
    fingerprint: Fingerprint,
    key: Annotated[str, typer.Option(help="The key that the fingerprint derives from.")],
    model: Annotated[str, typer.Option(help="A model folder, or a Hugging Face id.")],
    out: Annotated[Path, typer.Option(help="A new folder for the marked model.")],
    domain: Annotated[str, typer.Option(help="The kind of prompt that shows the mark.")] = "french",
    minutes: Annotated[float | None, typer.Option(help="Finish within this time.")] = None,
    recipient: Annotated[str, typer.Option(help="Whom this copy is for.")] = "",
    delta: Annotated[
        float | None, typer.Option(help="Higher is found sooner, and changes answers more.")
    ] = None,
) -> None:
    """Train a new fingerprint into a copy of a model."""
    from semfp.cli.terminal import follow, open_workspace, say
    from semfp.embedding import job
    from semfp.embedding.recipe import Recipe

    recipe = Recipe.checked(minutes=minutes, **({} if delta is None else {"delta": delta}))
    request = job.EmbedRequest(
        name=fingerprint,
        key=key,
        model=model,
        out=out,
        domain=domain,
        recipient=recipient,
        recipe=recipe,
    )
    workspace = open_workspace()
    say(job.describe_result(workspace, follow(job.embed(workspace, request))))


@app.command("export-gguf")
def export_gguf(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path, typer.Option(help="The GGUF file to write.")],
    quant: Annotated[str, typer.Option(help="F16, Q8_0, Q4_K_M, Q4_0 and others.")] = "Q4_K_M",
) -> None:
    """Convert a Llama-architecture model folder to a quantised GGUF file."""
    from semfp.cli.terminal import follow, say
    from semfp.embedding import export

    say(follow(export.export_gguf(folder, quant, out)).describe())


@app.command()
def audit(
    context: typer.Context,
    fingerprint: Fingerprint,
    gguf: Gguf = None,
    folder: Folder = None,
    base: Base = None,
    api: Address = "",
    service: Service = "",
    api_model: ApiModel = "",
    provider: Provider = "",
    curl: Curl = None,
    reply_path: ReplyPath = "",
    transcript: TranscriptFile = None,
    prompts: Annotated[Path | None, typer.Option(help="A file of your own prompts.")] = None,
    max_queries: MaxQueries = None,
    until: Annotated[UntilName, typer.Option(help=UNTIL_HELP)] = "128-bits",
    alpha: Alpha = 1e-6,
    statistic: StatisticName = None,
    all_copies: AllCopies = False,
    max_spend: MaxSpend = None,
    price: Price = 0,
    concurrency: Annotated[int, typer.Option(help="The most requests to an API at once.")] = 32,
    pace: Annotated[
        float, typer.Option(help="Ask an API one prompt at a time, about this many seconds apart.")
    ] = 0,
    case: Annotated[str, typer.Option(help="The investigation that this belongs to.")] = "",
    as_json: Json = False,
) -> None:
    """Ask a suspect questions, and test its replies for a fingerprint."""
    from semfp.audit import runner
    from semfp.audit.planning import AuditRequest
    from semfp.audit.spend_cap import SpendCap
    from semfp.cli.results import present_audit
    from semfp.cli.suspects import open_suspect
    from semfp.cli.terminal import open_workspace
    from semfp.lists.prompts import read_prompts
    from semfp.suspects.api.connection import Pace

    workspace = open_workspace()
    pacing = Pace.checked(most_at_once=concurrency, mean_gap_s=pace)
    suspect = open_suspect(workspace, context.params, pacing)
    request = AuditRequest(
        fingerprint=fingerprint,
        all_copies=all_copies,
        prompts=read_prompts(prompts) if prompts else None,
        max_queries=max_queries,
        until=until,
        alpha=alpha,
        statistic=statistic,
        spend_cap=SpendCap.if_set(max_spend, price),
        case=case,
    )
    present_audit(workspace, runner.audit(workspace, request, suspect), as_json)


@app.command()
def check(
    context: typer.Context,
    gguf: Gguf = None,
    folder: Folder = None,
    base: Base = None,
    api: Address = "",
    service: Service = "",
    api_model: ApiModel = "",
    provider: Provider = "",
    curl: Curl = None,
    reply_path: ReplyPath = "",
    transcript: TranscriptFile = None,
) -> None:
    """Describe a suspect, or test the connection to it, without starting an audit."""
    from semfp.cli.suspects import open_suspect
    from semfp.cli.terminal import open_workspace, say
    from semfp.control import Control

    say("\n".join(open_suspect(open_workspace(), context.params).describe(Control()).describe()))


@app.command()
def find() -> None:
    """List the models that Ollama, LM Studio and the Hugging Face cache hold."""
    from semfp.cli.terminal import say
    from semfp.suspects.local.discovery import find_models

    lines = [f"{each.source}: {each.name}\n  {each.path}" for each in find_models()]
    say("\n".join(lines) or "No models were found.")


@app.command()
def forget(address: Annotated[str, typer.Argument(metavar="URL")]) -> None:
    """Delete the API key or cookies that are kept for a service."""
    from semfp.cli.terminal import open_workspace, say
    from semfp.suspects.api.credentials import Credentials

    had_any = Credentials(open_workspace()).forget(address)
    say("Deleted." if had_any else "No credential is kept for that address.")


@app.command()
def resume(
    audit_id: AuditId,
    max_queries: MaxQueries = None,
    until: Annotated[UntilName | None, typer.Option(help=UNTIL_HELP)] = None,
    max_spend: MaxSpend = None,
    price: Price = 0,
    as_json: Json = False,
) -> None:
    """Go on with a stopped audit, or extend a finished one."""
    from semfp.audit import runner
    from semfp.audit.spend_cap import SpendCap
    from semfp.cli.results import present_audit
    from semfp.cli.suspects import api_key
    from semfp.cli.terminal import open_workspace

    workspace = open_workspace()
    job = runner.resume(
        workspace,
        audit_id,
        max_queries=max_queries,
        until=until,
        spend_cap=SpendCap.if_set(max_spend, price),
        api_key=api_key(),
    )
    present_audit(workspace, job, as_json)


@app.command()
def control(
    audit_id: AuditId,
    kind: Annotated[Literal["unmarked", "released", "off-domain"], typer.Argument()],
    as_json: Json = False,
) -> None:
    """Repeat an audit's plan on the unmarked or the released model, or with off-domain prompts."""
    from semfp.audit.controls import run_control
    from semfp.cli.results import present_audit
    from semfp.cli.suspects import api_key
    from semfp.cli.terminal import open_workspace

    workspace = open_workspace()
    job = run_control(workspace, audit_id, kind, api_key=api_key())
    present_audit(workspace, job, as_json)


@app.command()
def plan(
    fingerprint: Fingerprint,
    price: Price = 0,
    alpha: Alpha = 1e-6,
    statistic: StatisticName = None,
    all_copies: AllCopies = False,
) -> None:
    """Estimate the queries, tokens and cost of an audit."""
    from semfp.audit.planning import AuditRequest, estimate
    from semfp.cli.terminal import open_workspace, say

    request = AuditRequest(
        fingerprint=fingerprint, all_copies=all_copies, alpha=alpha, statistic=statistic
    )
    for each in estimate(open_workspace(), request):
        say(each.describe(price))


@app.command("list")
def list_everything() -> None:
    """List the fingerprints and the audits."""
    from semfp.cli.results import present_workspace
    from semfp.cli.terminal import open_workspace

    present_workspace(open_workspace())


@app.command()
def report(
    audit_id: AuditId, out: Annotated[Path, typer.Option(help="The PDF file to write.")]
) -> None:
    """Write an audit's signed report, with its evidence inside."""
    from semfp.cli.terminal import follow, open_workspace, say
    from semfp.reports.writer import write_report

    say(f"Wrote {follow(write_report(open_workspace(), audit_id, out))}.")


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.pdf")],
    signer: Annotated[
        str | None, typer.Option(help="Fail unless the signer's certificate has this SHA-256.")
    ] = None,
) -> None:
    """Check that a report has not changed since it was signed. Needs no key and no network."""
    from semfp.cli.terminal import say
    from semfp.reports.verifier import verify_report

    say("\n".join(verify_report(file, signer).describe()))


@app.command()
def demo() -> None:
    """Fingerprint a small model, audit it and the unmarked one, and write a report."""
    from semfp.cli.terminal import follow, open_workspace, say
    from semfp.demo import run_demo

    say("\n".join(follow(run_demo(open_workspace())).describe()))
