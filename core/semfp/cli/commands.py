"""The commands, in one app. Each imports what it needs when it runs, so that --help is quick."""

from typing import Annotated

import typer

import semfp
from semfp.cli import auditing, cases, custody, lab, marking, reporting

app = typer.Typer(
    help="Fingerprint a language model, and test whether a suspect descends from it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They can print local variables, and so secrets.
)
for commands in (custody, marking, lab, auditing, cases, reporting):
    app.add_typer(commands.app)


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


@app.command("list")
def list_everything() -> None:
    """List the fingerprints and the audits."""
    from semfp.cli.results import present_workspace
    from semfp.cli.terminal import open_workspace

    present_workspace(open_workspace())


@app.command()
def demo() -> None:
    """Fingerprint a small model, audit it and the unmarked one, and write a report."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow, open_workspace
    from semfp.demo import run_demo

    say("\n".join(follow(run_demo(open_workspace())).describe()))
