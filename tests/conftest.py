"""Tiny but real models, fingerprinted once for the whole run, and a clean environment."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import keyring.core
import pytest
from hypothesis import settings

from semfp.control import Control
from semfp.domains import load_domain
from semfp.embedding.export import export_gguf
from semfp.embedding.job import embed
from semfp.embedding.order import EmbedRequest
from semfp.events import run
from semfp.keys import passphrase
from semfp.suspects.interface import Query, Reply
from semfp.suspects.local.gguf_file import GgufFile
from semfp.workspace import Workspace
from support import secret_service
from support.programs import FILE_PASSPHRASE, require
from support.tiny_model import QUICK_RECIPE, build_tiny_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

RECIPIENTS = ("north", "south", "west")


def pytest_configure(config):
    """Each worker keeps to its own cores: torch and llama.cpp crawl on cores that they share."""
    if worker := getattr(config, "workerinput", None):
        number, count = int(worker["workerid"].removeprefix("gw")), worker["workercount"]
        can_pin = hasattr(os, "sched_setaffinity")
        cores = sorted(os.sched_getaffinity(0)) if can_pin else range(os.cpu_count())
        own = cores[number::count] or cores
        os.environ["OMP_NUM_THREADS"] = str(len(own))
        if can_pin:
            os.sched_setaffinity(0, own)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test may reach the keyring or the workspace of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEMFP_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("SEMFP_PASSPHRASE", "a passphrase for tests")
        patch.setenv("SEMFP_FILE_PASSPHRASE", FILE_PASSPHRASE)
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        patch.delenv("SEMFP_API_KEY", raising=False)
        patch.setattr(passphrase, "SCRYPT_LOG2_N", 15)
        yield


@pytest.fixture(scope="session")
def qapp_args():
    """Windows open on an X server of their own."""
    if sys.platform != "linux":
        return ["semfp"]
    require("Xvfb")
    # Qt exits if its server goes first, so the server ends itself once its client has left.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-terminate"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    display = server.stdout.readline().decode().strip()
    return ["semfp", "-platform", "xcb", "-display", f":{display}"]


@pytest.fixture
def real_keyring(monkeypatch):
    """A private GNOME Keyring on a private bus."""
    with secret_service.running() as address, monkeypatch.context() as patch:
        patch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        patch.delenv("PYTHON_KEYRING_BACKEND")
        patch.delenv("SEMFP_PASSPHRASE")
        patch.setattr(keyring.core, "_keyring_backend", None)
        yield keyring.get_keyring()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("tiny"))


@dataclass(frozen=True)
class World:
    home: Path
    files: dict[str, Path]  # By recipient, and "unmarked".
    replies: dict[str, list[str]]


@pytest.fixture(scope="session")
def world(tiny_model, tmp_path_factory):
    """One key, a marked copy for each recipient, their GGUF files and some real replies."""
    folder = tmp_path_factory.mktemp("world")
    workspace = Workspace(folder / "home")
    workspace.create_key("owner")
    request = EmbedRequest(
        name="tiny",
        key="owner",
        model=str(tiny_model),
        out=folder / "marked",
        recipients=[f"{name.title()} Ltd" for name in RECIPIENTS],
        recipe=QUICK_RECIPE,
    )
    files = {}
    for name, made in zip(RECIPIENTS, run(embed(workspace, request)), strict=True):
        workspace.remove(made)
        workspace.add(made.model_copy(update={"name": name}))  # Shorter, for the tests to type.
        out = folder / f"{name}.gguf"
        files[name] = run(export_gguf(Path(made.marked_folder), "Q8_0", out)).path
    profile = made.profile
    files["unmarked"] = workspace.reference(profile)

    prompts = load_domain("french").prompts[:150]
    queries = [Query(number, prompt, number) for number, prompt in enumerate(prompts, 1)]
    replies = {}
    for name, path in files.items():
        arrivals = GgufFile(path).answer(queries, profile.request, Control())
        replies[name] = [each.text for each in arrivals if isinstance(each, Reply)]
    return World(workspace.home, files, replies)


@pytest.fixture
def workspace(world, tmp_path, monkeypatch):
    """A fresh copy of the world's workspace, which is also the command line's."""
    home = shutil.copytree(world.home, tmp_path / "home")
    monkeypatch.setenv("SEMFP_HOME", str(home))
    return Workspace(home)
