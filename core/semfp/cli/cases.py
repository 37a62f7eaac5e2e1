"""The commands that look at cases and at this computer."""

from typing import Annotated

import typer

from semfp.cli.options import group

app = typer.Typer()
case_app = group(app, "case", "List cases, and keep notes in them.")

CaseName = Annotated[str, typer.Argument(metavar="NAME")]


@case_app.command("list")
def list_cases() -> None:
    """List the cases, with their verdicts and next steps."""
    from semfp.audit import cases
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace

    for case in cases.list_cases(open_workspace()):
        name, _, status, verdict, step, day = case.summary
        say(f"{day}  {status:<12}{verdict:<20}{step:<23}{name}")


@case_app.command("show")
def show_case(name: CaseName) -> None:
    """Show a case's audits and notes."""
    from semfp.audit.cases import find_case
    from semfp.cli.output import say
    from semfp.cli.results import audit_line
    from semfp.cli.terminal import open_workspace

    case = find_case(open_workspace(), name)
    say("\n".join(audit_line(each, case.states[each.id]) for each in case.audits))
    for note in case.notes:
        say(f"\n{note.describe()}")


@case_app.command("note")
def note(name: CaseName, text: Annotated[str, typer.Argument(metavar="TEXT")]) -> None:
    """Add a note to a case. It cannot be changed afterwards."""
    from semfp.audit.cases import find_case
    from semfp.audit.notes import add_note
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace

    workspace = open_workspace()
    say(add_note(workspace, find_case(workspace, name).name, text).describe())


@app.command()
def doctor() -> None:
    """Show the keyring, the GPU and the llama.cpp build, and check the workspace."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.diagnostics import diagnose
    from semfp.events import run

    checks = run(diagnose(open_workspace()))
    say("\n".join(map(str, checks)))
    raise typer.Exit(any(each.state == "Fault" for each in checks))
