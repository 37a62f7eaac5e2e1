"""The commands that look after keys and fingerprints, and move them between computers."""

from pathlib import Path
from typing import Annotated

import typer

from semfp.cli.options import group

app = typer.Typer()
key_app = group(app, "key", "Create and list keys.")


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


@app.command("import")
def import_file(file: Annotated[Path, typer.Argument(metavar="FILE.semfp")]) -> None:
    """Take in the fingerprints of a job that ran elsewhere."""
    from semfp.cli.terminal import file_passphrase, open_workspace, say
    from semfp.transfer import importing

    say("\n".join(importing.import_file(open_workspace(), file, file_passphrase(is_new=False))))
