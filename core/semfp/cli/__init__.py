"""The command line. It only presents what the library's jobs yield."""

import sys


def main() -> None:
    from semfp.cli.commands import app
    from semfp.cli.output import say
    from semfp.errors import InputError, SemfpError

    # A redirected output on Windows has no α.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="semfp")
    except (SemfpError, OSError) as error:
        say(f"Error: {error}", to_stderr=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
