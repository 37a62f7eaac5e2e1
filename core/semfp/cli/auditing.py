"""The commands that question suspects."""

from pathlib import Path
from typing import Annotated, Literal

import typer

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

app = typer.Typer()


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
    operator: Annotated[str, typer.Option(help="Who is running it. By default, as set.")] = "",
    authority: Annotated[str, typer.Option(help="What entitles you to query the suspect.")] = "",
    as_json: Json = False,
) -> None:
    """Ask a suspect questions, and test its replies for a fingerprint."""
    from semfp.audit import runner
    from semfp.audit.batch import audit_files
    from semfp.audit.planning import AuditRequest
    from semfp.audit.spend_cap import SpendCap
    from semfp.cli.output import say
    from semfp.cli.results import present_audit, present_standing
    from semfp.cli.suspects import open_suspect
    from semfp.cli.terminal import follow, open_workspace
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
        operator=operator,
        authority=authority,
    )
    if gguf and gguf.expanduser().is_dir():
        for standing in follow(audit_files(workspace, request, [gguf])):
            say(f"{standing.plan.suspect.label}:", to_stderr=as_json)
            present_standing(workspace, standing, as_json)
    else:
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
    from semfp.cli.output import say
    from semfp.cli.suspects import open_suspect
    from semfp.cli.terminal import open_workspace
    from semfp.control import Control
    from semfp.suspects.local.gguf_file import describe_files

    suspect = open_suspect(open_workspace(), context.params)
    if gguf and gguf.expanduser().is_dir():
        say("\n".join(describe_files([gguf], Control())))
    else:
        say("\n".join(suspect.describe(Control()).describe()))


@app.command()
def find() -> None:
    """List the models that Ollama, LM Studio and the Hugging Face cache hold."""
    from semfp.cli.output import say
    from semfp.suspects.local.discovery import find_models

    lines = [f"{each.source}: {each.name}\n  {each.path}" for each in find_models()]
    say("\n".join(lines) or "No models were found.")


@app.command()
def forget(address: Annotated[str, typer.Argument(metavar="URL")]) -> None:
    """Delete the API key or cookies that are kept for a service."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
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
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace

    request = AuditRequest(
        fingerprint=fingerprint, all_copies=all_copies, alpha=alpha, statistic=statistic
    )
    for each in estimate(open_workspace(), request):
        say(each.describe(price))
