"""The commands that test a marked model before its release."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import Checkout, Fingerprint, Json, MaxQueries

app = typer.Typer()

Moved = Annotated[Path | None, typer.Option(help="The marked model's folder, if it has moved.")]
HelperModel = Annotated[str, typer.Option(help="That model's name, if it is behind a URL.")]


@app.command()
def lab(
    fingerprint: Fingerprint,
    scenario: Annotated[
        list[str] | None,
        typer.Option(help="A scenario, a group, or all. By default, quick. Repeatable."),
    ] = None,
    unmarked: Annotated[
        bool, typer.Option("--unmarked", help="Start from the unmarked model, as a control.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Repeat scenarios that have a result already.")
    ] = False,
    max_queries: MaxQueries = None,
    paper_queries: Annotated[
        int,
        typer.Option(min=0, help="After a detection, wait this many replies for the paper's Z."),
    ] = 0,
    steps: Annotated[int, typer.Option(help="Steps of four chats in each fine-tuning.")] = 50,
    text: Annotated[
        list[str] | None,
        typer.Option(help="SET=FILE, for instructions, general, maths or domain. Repeatable."),
    ] = None,
    rewriter: Annotated[
        str, typer.Option(help="The model that rewrites: a GGUF file, a folder or a URL.")
    ] = "",
    rewriter_model: HelperModel = "",
    language: Annotated[str, typer.Option(help="The language of a domain that you added.")] = "",
    model: Moved = None,
    llama_cpp: Checkout = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the results as a JSON list.")
    ] = False,
) -> None:
    """Test whether a fingerprint survives what deployers do. Run it again to go on."""
    from semfp.cli.results import present_lab
    from semfp.cli.suspects import open_model
    from semfp.cli.terminal import follow, open_workspace
    from semfp.errors import InputError
    from semfp.lab.job import run_lab
    from semfp.lab.request import LabRequest

    sets = [each.partition("=") for each in text or []]
    if not all(path for _, _, path in sets):
        raise InputError("--text takes a set and a file, as in maths=problems.jsonl.")
    workspace = open_workspace()
    request = LabRequest(
        fingerprint=fingerprint,
        scenarios=scenario or ["quick"],
        unmarked=unmarked,
        again=again,
        max_queries=max_queries,
        paper_queries=paper_queries,
        steps=steps,
        texts={name.strip().casefold(): Path(path) for name, _, path in sets},
        rewriter=open_model(workspace, rewriter, rewriter_model) if rewriter else None,
        language=language,
        model=model,
        llama_cpp=llama_cpp,
    )
    present_lab(follow(run_lab(workspace, request)), as_json)


@app.command()
def scenarios(
    fingerprint: Annotated[str, typer.Argument(metavar="[FINGERPRINT]")] = "",
) -> None:
    """List the lab's scenarios, with a fingerprint's results so far."""
    from semfp.cli.results import present_scenarios
    from semfp.cli.terminal import open_workspace

    present_scenarios(open_workspace().fingerprint(fingerprint) if fingerprint else None)


@app.command()
def utility(
    fingerprint: Fingerprint,
    text: Annotated[
        list[Path] | None, typer.Option(help="Chats or passages to take perplexity on. Repeatable.")
    ] = None,
    questions: Annotated[
        Path | None, typer.Option(help="Multiple-choice questions, in JSON Lines.")
    ] = None,
    model: Moved = None,
    llama_cpp: Checkout = None,
    as_json: Json = False,
) -> None:
    """Measure perplexity and multiple-choice accuracy, before and after marking."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow, open_workspace
    from semfp.lab.request import LabRequest
    from semfp.lab.utility import measure_utility
    from semfp.lab.wording import describe_utility

    request = LabRequest(fingerprint=fingerprint, model=model, llama_cpp=llama_cpp)
    found = follow(measure_utility(open_workspace(), request, text or [], questions))
    say(found.stored() if as_json else "\n".join(describe_utility(found)))


@app.command()
def stealth(
    fingerprint: Fingerprint,
    traffic: Annotated[Path | None, typer.Option(help="A file of ordinary prompts.")] = None,
    judge: Annotated[
        str, typer.Option(help="A model to act as a filter: a GGUF file, a folder or a URL.")
    ] = "",
    judge_model: HelperModel = "",
    model: Moved = None,
    llama_cpp: Checkout = None,
    as_json: Json = False,
) -> None:
    """Measure how often a deployer's filter would pick out an audit."""
    from semfp.cli.output import say
    from semfp.cli.suspects import open_model
    from semfp.cli.terminal import follow, open_workspace
    from semfp.lab.request import LabRequest
    from semfp.lab.stealth import measure_stealth
    from semfp.lab.wording import describe_stealth
    from semfp.lists.prompts import read_prompts

    workspace = open_workspace()
    request = LabRequest(fingerprint=fingerprint, model=model, llama_cpp=llama_cpp)
    prompts = read_prompts(traffic) if traffic else []
    judging = open_model(workspace, judge, judge_model) if judge else None
    found = follow(measure_stealth(workspace, request, prompts, judging))
    say(found.stored() if as_json else "\n".join(describe_stealth(found)))
