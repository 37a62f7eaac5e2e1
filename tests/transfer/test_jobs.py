"""One saved job, run on a server with no workspace: unbroken, killed, and on two processes."""

import os
import socket
import subprocess
import sys
import time

import pytest

from semfp.embedding.order import EmbedRequest
from semfp.events import run
from semfp.transfer.bundle import BUNDLE, Bundle
from semfp.transfer.jobs import save_job
from semfp.transfer.sealed import read_sealed
from support.programs import FILE_PASSPHRASE, semfp
from support.small_domain import small_domain
from support.tiny_model import QUICK_RECIPE


def trained(folder):
    with read_sealed(
        folder.with_name(f"{folder.name}-fingerprints.semfp"), FILE_PASSPHRASE, "hand-over"
    ) as file:
        (carried,) = file.record(BUNDLE, Bundle).fingerprints
    return carried.fingerprint


def test_a_job_trains_alike_however_it_is_run(workspace, tiny_model, tmp_path):
    workspace.add(small_domain())
    recipe = QUICK_RECIPE.model_copy(update={"steps": 100, "layer_learning_rate": 0.005})
    settings = {"domains": ["small"], "recipe": recipe, "pool": "public"}
    request = EmbedRequest(name="new", key="owner", model="elsewhere", out=tmp_path, **settings)
    file = run(save_job(workspace, request, tmp_path / "job.semfp", FILE_PASSPHRASE))
    # One thread, as under a launcher, so that the teacher rounds alike and the colours agree.
    server = os.environ | {"SEMFP_HOME": str(tmp_path / "unused"), "OMP_NUM_THREADS": "1"}
    del server["SEMFP_PASSPHRASE"]

    def start(name, *launcher):
        job = ["-m", "semfp", "job", "run", file, "--model", tiny_model, "--out", tmp_path / name]
        return subprocess.Popen([sys.executable, *launcher, *job], env=server)

    with start("unbroken") as unbroken, start("killed") as killed:
        while killed.poll() is None and not list(tmp_path.glob(".killed*/*/*/latest.json")):
            time.sleep(0.01)
        killed.kill()
        assert not list(tmp_path.glob(".killed*/*/*/step-100"))
        assert [start("killed").wait(), unbroken.wait()] == [0, 0]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    two = ["--multi_gpu", "--num_processes", "2", "--main_process_port", port]
    server["CUDA_VISIBLE_DEVICES"] = ""
    assert start("two", "-m", "accelerate.commands.launch", *two).wait() == 0

    one, resumed, shared = (trained(tmp_path / name) for name in ("unbroken", "killed", "two"))
    assert one.commitment == resumed.commitment == shared.commitment
    assert resumed.check.files == one.check.files
    assert shared.training.device.startswith("2 × cpu")
    assert shared.training.green_gain == pytest.approx(one.training.green_gain, rel=0.02)
    assert shared.check.perplexity_inside == pytest.approx(one.check.perplexity_inside, rel=0.01)

    assert not (tmp_path / "unused").exists()
    assert "'new'" in semfp("import", tmp_path / "two-fingerprints.semfp").stdout
    assert not workspace.has_own_seed(workspace.fingerprint("new"))  # The key here gives it.
