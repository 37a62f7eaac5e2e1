"""The commands that look after keys and fingerprints, and move them between computers."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import Fingerprint, group

app = typer.Typer()
key_app = group(app, "key", "Create, list, back up and delete keys.")
register_app = group(
    app, "register", "Each fingerprint's history: timestamps, releases, documents."
)

Key = Annotated[str, typer.Argument(metavar="KEY")]
Sealed = Annotated[Path, typer.Option(help="The encrypted file to write, such as out.semfp.")]
To = Annotated[str, typer.Option(help="Whom it is for. This goes in the register.")]
WithModel = Annotated[
    bool, typer.Option("--model/--no-model", help="Include the copy of the unmarked model.")
]


@key_app.command("new")
def new_key(name: Key) -> None:
    """Create a secret key, in the system keyring or else in an encrypted vault."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace

    key = open_workspace().create_key(name)
    say(f"Created the key {key.name!r}, in the {key.secret.place}.")


@key_app.command("list")
def list_keys() -> None:
    """List the keys, and say what the last backup lacks."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.transfer.backup import describe_backups
    from semfp.workspace import entities

    workspace = open_workspace()
    for key in workspace.all(entities.Key):
        state = f"in the {key.secret.place}" if key.state == "active" else key.state
        say(f"{key.name}  {key.created_at[:10]}  {state}")
    say(describe_backups(workspace), to_stderr=True)


@key_app.command("backup")
def back_up(out: Sealed) -> None:
    """Back up every key and fingerprint, and the signing identity. `semfp import` restores them."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.transfer import backup

    result = backup.back_up(open_workspace(), out, file_passphrase(is_new=True))
    say(result.describe())
    raise typer.Exit(bool(result.problems))


@key_app.command("delete")
def delete_key(
    name: Key,
    destroy: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Erase its secret for good. Type its name again here."),
    ] = None,
) -> None:
    """Delete a key. Unless it is destroyed, `semfp key undelete` brings it back."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.workspace import deleting

    workspace = open_workspace()
    if destroy is None:
        deleting.delete_key(workspace, name)
        say("Deleted. To bring it back: semfp key undelete KEY")
    else:
        deleting.destroy_key(workspace, name, destroy)
        say("Destroyed. Only a backup can bring it back.")
    say(deleting.describe_loss(workspace, name))


@key_app.command("undelete")
def undelete_key(name: Key) -> None:
    """Bring back a deleted key."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.workspace import deleting

    deleting.undelete_key(open_workspace(), name)
    say("The key can be used again.")


@register_app.command("show")
def show_register(
    fingerprint: Fingerprint,
    save: Annotated[Path | None, typer.Option(help="A folder for its attached files.")] = None,
) -> None:
    """Show a fingerprint's history."""
    from semfp.cli.results import present_entry
    from semfp.cli.terminal import open_workspace
    from semfp.workspace.register import Register

    workspace = open_workspace()
    commitment = workspace.fingerprint(fingerprint).commitment
    for entry in Register(workspace).entries(commitment):
        present_entry(entry)
    if save:
        Register(workspace).save_attachments(commitment, save)


@register_app.command("commitment")
def show_commitment(fingerprint: Fingerprint) -> None:
    """Print a fingerprint's commitment, as a sentence for a model card."""
    from semfp.cli.output import say
    from semfp.cli.terminal import open_workspace
    from semfp.workspace.register import commitment_statement

    say(commitment_statement(open_workspace().fingerprint(fingerprint)))


@register_app.command("stamp")
def stamp(fingerprint: Fingerprint) -> None:
    """Have the commitment timestamped, by the authority in `semfp settings`."""
    from semfp.cli.results import present_entry
    from semfp.cli.terminal import open_workspace
    from semfp.reports.timestamps import stamp_commitment

    workspace = open_workspace()
    present_entry(stamp_commitment(workspace, workspace.fingerprint(fingerprint)))


@register_app.command("release")
def record_release(
    fingerprint: Fingerprint,
    date: Annotated[str, typer.Option(help="As 2026-03-31. By default, today.")] = "",
    file: Annotated[
        list[Path] | None, typer.Option(help="What went out. By default, the marked weights.")
    ] = None,
    to: Annotated[str, typer.Option(help="By default, the fingerprint's recipient.")] = "",
) -> None:
    """Record that the model was released, with the hashes of its files."""
    from semfp.cli.results import present_entry
    from semfp.cli.terminal import follow, open_workspace
    from semfp.workspace.register import Register

    workspace = open_workspace()
    found = workspace.fingerprint(fingerprint)
    present_entry(follow(Register(workspace).record_release(found, date, file or [], to)))


@register_app.command("attach")
def attach(
    fingerprint: Fingerprint, files: Annotated[list[Path], typer.Argument(metavar="FILE...")]
) -> None:
    """Keep a licence, a model card or another document with a fingerprint."""
    from semfp.cli.results import present_entry
    from semfp.cli.terminal import open_workspace
    from semfp.workspace.register import Register

    workspace = open_workspace()
    present_entry(Register(workspace).attach(workspace.fingerprint(fingerprint), files))


@app.command("hand-over")
def hand_over(
    fingerprints: Annotated[list[str], typer.Argument(metavar="FINGERPRINT...")],
    to: To,
    out: Sealed,
    model: WithModel = True,
) -> None:
    """Give a colleague all that they need to audit with some fingerprints, and not your key."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.transfer import handing_over

    workspace, passphrase = open_workspace(), file_passphrase(is_new=True)
    path = handing_over.hand_over(workspace, fingerprints, to, out, passphrase, with_models=model)
    say(f"Wrote {path}. Send its passphrase by another route.")


@app.command()
def disclose(fingerprint: Fingerprint, to: To, out: Sealed, model: WithModel = False) -> None:
    """Let an expert recompute a report. Whoever holds the file can also forge or strip the mark."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.transfer import handing_over

    workspace, passphrase = open_workspace(), file_passphrase(is_new=True)
    path = handing_over.disclose(workspace, fingerprint, to, out, passphrase, with_models=model)
    say(f"Wrote {path}. Send its passphrase by another route.")


@app.command("export-case")
def export_case(
    case: Annotated[str, typer.Argument(metavar="NAME")],
    out: Sealed,
    fingerprints_to: Annotated[
        str, typer.Option(help="Hand its fingerprints over too, to this person.")
    ] = "",
) -> None:
    """Write a case, with every audit of its suspects, as one encrypted file."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.transfer import cases

    workspace, passphrase = open_workspace(), file_passphrase(is_new=True)
    path = cases.export_case(workspace, case, out, passphrase, fingerprints_to=fingerprints_to)
    say(f"Wrote {path}. Send its passphrase by another route.")


@app.command("import")
def import_file(file: Annotated[Path, typer.Argument(metavar="FILE.semfp")]) -> None:
    """Take in a hand-over, a disclosure, a backup or a case."""
    from semfp.cli.output import say
    from semfp.cli.passphrases import file_passphrase
    from semfp.cli.terminal import open_workspace
    from semfp.transfer import importing

    say("\n".join(importing.import_file(open_workspace(), file, file_passphrase(is_new=False))))
