"""The commands that write and check reports."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import AuditId

app = typer.Typer()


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
