"""Programs that some tests need."""

import os
import shutil
import subprocess
import sys

import pytest

FILE_PASSPHRASE = "a passphrase for files"


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            give_up = pytest.fail if os.environ.get("SEMFP_TESTS_NEED_EVERYTHING") else pytest.skip
            give_up(f"{program} is not installed")


def output_of(*command):
    require(command[0])
    return subprocess.run(command, capture_output=True, text=True).stdout


def semfp(*arguments, status=0, env=None):
    """Run the real command, as a script would."""
    result = subprocess.run(
        [sys.executable, "-m", "semfp", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=env,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    assert "Warning" not in result.stderr
    return result
