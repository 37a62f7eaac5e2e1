"""Set semfp up in .venv, then open the app or run the tests. Needs only Python and a compiler.

python3 packaging/bootstrap.py app
python3 packaging/bootstrap.py test [pytest's arguments]
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything is installed.
    sys.exit(f"semfp needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")

import hashlib
import os
import platform
import shutil
import subprocess
import tomllib
import venv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import system_packages

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
CACHE = ROOT / ".cache"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PIP = (PROGRAMS / "python", "-m", "pip", "--disable-pip-version-check")
TORCH = "torch==2.13.0"
WHOLE_SUITE = ("--numprocesses=2", "--dist=loadfile")


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in ("app", "test"):
        sys.exit(__doc__)
    testing = arguments[0] == "test"
    if advice := system_packages.advice(testing):
        sys.exit(advice)
    try:
        install(testing)
        server = llama_server_folder() if testing else None
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up failed; the cause is above. The step: {' '.join(map(str, error.cmd))}")
    path = os.pathsep.join(map(str, filter(None, [PROGRAMS, os.environ["PATH"], server])))
    program = PROGRAMS / ("pytest" if testing else "semfp-gui")
    options = arguments[1:] or (WHOLE_SUITE if testing else ())
    return subprocess.call([program, *options], cwd=ROOT, env=os.environ | {"PATH": path})


def install(testing: bool) -> None:
    settings = (ROOT / "pyproject.toml").read_text("utf-8")
    project = tomllib.loads(settings)["project"]
    wanted = project["dependencies"] + (project["optional-dependencies"]["dev"] if testing else [])
    gpu = has_nvidia_gpu()
    build = llama_build_settings(gpu)
    stamp = ENVIRONMENT / f"semfp-{digest(settings, TORCH, wanted, gpu, build)}"
    if stamp.exists():
        return

    print("Setting up. The first time, compiling llama.cpp takes a few minutes.", flush=True)
    if gpu and "GGML_CUDA" not in build["SKBUILD_CMAKE_DEFINE"]:
        print("Without NVIDIA's CUDA toolkit (nvcc), GGUF files will run on the CPU.", flush=True)
    if not (PROGRAMS / ("pip.exe" if os.name == "nt" else "pip")).exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    llama = next(each for each in wanted if each.startswith("llama-cpp-python"))
    with ThreadPoolExecutor() as background:
        wheel = background.submit(llama_wheel, llama, build)
        install_torch(gpu)
        run(*PIP, "install", *(each for each in wanted if each != llama))
    run(*PIP, "install", "--force-reinstall", "--no-deps", wheel.result())
    run(*PIP, "install", "--editable", ROOT)
    stamp.touch()


def install_torch(gpu: bool) -> None:
    """On Linux plain `torch` is the CUDA build, of several GB; on Windows it is the CPU build."""
    if sys.platform == "darwin":
        run(*PIP, "install", TORCH)
    elif gpu or not succeeds(*PIP, "install", f"{TORCH}+cpu"):  # pip may know where that is.
        run(*PIP, "install", "uv")  # It knows where PyTorch keeps the build for each driver.
        backend = f"--torch-backend={'auto' if gpu else 'cpu'}"
        python = f"--python={ENVIRONMENT}"
        run(PROGRAMS / "uv", "pip", "install", python, backend, "--reinstall-package=torch", TORCH)


def llama_build_settings(gpu: bool) -> dict[str, str]:
    """Metal needs no setting: llama.cpp builds it by default on macOS."""
    library_only = (ROOT / "packaging" / "llama-library-only.cmake").as_posix()
    defines = ["LLAVA_BUILD=OFF", f"CMAKE_PROJECT_llama.cpp_INCLUDE={library_only}"]
    settings = {}
    if gpu and (nvcc := shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")):
        defines += ["GGML_CUDA=ON", "CMAKE_CUDA_ARCHITECTURES=native"]
        settings["CUDACXX"] = nvcc
    # GCC drops the AMX tile configuration as a dead store, and quantised models then crash
    # (llama.cpp pull request 26954). Other compilers refuse these flags.
    flags = ["-fno-tree-dse", "-fno-dse"]
    if succeeds(os.environ.get("CXX", "c++"), *flags, "-fsyntax-only", "-xc++", os.devnull):
        settings["CFLAGS"] = settings["CXXFLAGS"] = " ".join(flags)
    return settings | {"SKBUILD_CMAKE_DEFINE": ";".join(defines)}


def llama_wheel(requirement: str, build: dict[str, str], pip: Sequence[str | Path] = PIP) -> Path:
    """Not in pip's cache, which would return a wheel built with other settings."""
    folder = CACHE / "wheels" / digest(requirement, build, sys.version, platform.uname())
    if not any(folder.glob("*.whl")):
        jobs = {"CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
        options = ("--no-deps", "--no-cache-dir", "--wheel-dir", folder)
        run(*pip, "wheel", *options, requirement, variables=build | jobs)
    return next(folder.glob("*.whl"))


def llama_server_folder() -> Path | None:
    """Where llama-server is, for the tests that audit a real one."""
    own = CACHE / "llama-server"
    if not shutil.which("llama-server") and not (own / "bin" / "llama-server").exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            print(
                "The tests against llama-server will be skipped. To run them, install it with "
                "`brew install llama.cpp`, or install micromamba and run this command again.",
                flush=True,
            )
            return None
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, "create", "--yes", "--quiet", "--prefix", own, *channel, "llama.cpp=*=cpu*")
    return own / "bin"


def has_nvidia_gpu() -> bool:
    return succeeds("nvidia-smi", "--list-gpus")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def run(*command: str | Path, variables: dict[str, str] | None = None) -> None:
    subprocess.run(command, check=True, env=os.environ | (variables or {}))


def succeeds(*command: str | Path) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
