import importlib
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def bootstrap(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "packaging")
    return importlib.import_module("bootstrap")


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt-get", "sudo apt-get install libabsent1"),
        ("pacman", "sudo pacman -S --needed absent"),
        ("dnf", "sudo dnf install 'libabsent.so.1()(64bit)'"),
    ],
)
def test_a_missing_package_is_named_with_its_command(bootstrap, monkeypatch, manager, command):
    packages = bootstrap.system_packages
    needs = (packages.Need("libabsent.so.1", "libabsent1", "absent"),)
    monkeypatch.setattr(packages, "FOR_THE_APP", needs)
    monkeypatch.setattr(packages.sys, "platform", "linux")
    monkeypatch.setattr(shutil, "which", lambda name: name == manager)
    with pytest.raises(SystemExit) as stopped:
        bootstrap.main(["app"])
    assert command in stopped.value.code


@pytest.mark.parametrize("gpu", [True, False])
def test_cuda_builds_are_chosen_only_with_a_gpu(bootstrap, monkeypatch, gpu):
    commands = []
    monkeypatch.setattr(bootstrap.sys, "platform", "linux")
    monkeypatch.setattr(shutil, "which", lambda name: name)  # The toolkit alone is not enough.
    monkeypatch.setattr(bootstrap, "succeeds", lambda *_: False)
    monkeypatch.setattr(bootstrap, "run", lambda *command: commands.append(command))
    bootstrap.install_torch(gpu)
    assert ("--torch-backend=auto" if gpu else "--torch-backend=cpu") in commands[-1]
    assert ("GGML_CUDA=ON" in str(bootstrap.llama_build_settings(gpu))) == gpu
