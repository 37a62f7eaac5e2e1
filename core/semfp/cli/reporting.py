"""The commands that write and check reports, and set who signs and stamps them."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import AuditId, group

app = typer.Typer()
identity_app = group(app, "identity", "Who signs this workspace's reports.")


@app.command()
def report(
    audit_id: AuditId,
    out: Annotated[Path, typer.Option(help="The PDF file to write.")],
    withhold: Annotated[
        bool, typer.Option("--withhold", help="Leave out the prompts, the replies and the domain.")
    ] = False,
    timestamp: Annotated[
        bool, typer.Option(help="Have the signature timestamped, if an authority is set.")
    ] = True,
) -> None:
    """Write an audit's signed report, with its evidence inside."""
    from semfp.cli.output import say
    from semfp.cli.terminal import follow, open_workspace
    from semfp.reports.writer import write_report

    job = write_report(open_workspace(), audit_id, out, withhold=withhold, timestamp=timestamp)
    say(f"Wrote {follow(job)}.")


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE.pdf")],
    signer: Annotated[
        str, typer.Option(help="Fail unless the signer's certificate has this SHA-256.")
    ] = "",
    trust: Annotated[
        list[Path] | None, typer.Option(help="Fail unless this certificate vouches for the signer.")
    ] = None,
    trust_authority: Annotated[
        list[Path] | None, typer.Option(help="The same, for whoever made the timestamps.")
    ] = None,
    disclosure: Annotated[
        Path | None, typer.Option(help="Recompute the scores with this disclosure.")
    ] = None,
    save_timestamps: Annotated[
        Path | None, typer.Option(help="A folder for the timestamps, to check them with OpenSSL.")
    ] = None,
) -> None:
    """Check that a report is intact, and who signed it. Needs no workspace and no network."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.events import run
    from semfp.reports.verifier import Checks, verify_report

    checks = Checks(
        signer_sha256=signer,
        trusted_signers=trust or [],
        trusted_authorities=trust_authority or [],
        disclosure=disclosure,
        passphrase=file_passphrase(is_new=False, of="the disclosure") if disclosure else "",
    )
    if disclosure:
        from semfp.cli.terminal import follow  # Slow to import, and only recomputing takes long.
    verified = (follow if disclosure else run)(verify_report(file, checks))
    say("\n".join(verified.describe()))
    if save_timestamps:
        say("\n".join(verified.save_timestamps(save_timestamps)))


@app.command("export-replies")
def export_replies(
    audit_id: AuditId, out: Annotated[Path, typer.Option(help="A .csv or .jsonl file to write.")]
) -> None:
    """Write an audit's prompts and replies as CSV or JSON Lines."""
    from semfp.audit import exports
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace

    say(f"Wrote {exports.export_replies(open_workspace(), audit_id, out)}.")


@app.command()
def settings(
    operator: Annotated[str | None, typer.Option(help="Your name, for plans and logs.")] = None,
    timestamp_authority: Annotated[
        str | None, typer.Option(help="An RFC 3161 service's URL, or '' for none.")
    ] = None,
) -> None:
    """Show or change the workspace's settings."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.workspace.preferences import Preferences

    workspace = open_workspace()
    given = {"operator": operator, "timestamp_authority": timestamp_authority}
    changes = {name: text.strip() for name, text in given.items() if text is not None}
    chosen = Preferences.checked(**dict(Preferences.of(workspace)) | changes)
    chosen.save(workspace)
    say(f"Operator: {chosen.operator_or_account()}")
    say(f"Timestamp authority: {chosen.timestamp_authority or 'none'}")


@identity_app.command("show")
def show_identity(
    out: Annotated[Path | None, typer.Option(help="Write its certificate, as PEM.")] = None,
) -> None:
    """Show the signer's name and certificate, which a reader needs in order to trust a report."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.reports.identity import save_certificate, signing_identity

    workspace = open_workspace()
    say((save_certificate(workspace, out) if out else signing_identity(workspace)).describe())


@identity_app.command("new")
def new_identity(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Sign from now on with a new, self-made identity of this name."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.reports.identity import create_identity

    say(create_identity(open_workspace(), name).describe())


@identity_app.command("import")
def import_identity(file: Annotated[Path, typer.Argument(metavar="FILE.p12")]) -> None:
    """Sign from now on with your organisation's PKCS#12 file."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.reports import identity

    password = file_passphrase(is_new=False, of=file.name)
    say(identity.import_identity(open_workspace(), file, password).describe())
