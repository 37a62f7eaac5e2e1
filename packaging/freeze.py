"""Build the wheel, the sdist and the investigators' app, which needs no Python, into dist/.

python3 packaging/freeze.py
"""

import os
import platform
import runpy
import shutil
import sys
import tomllib
import venv

from bootstrap import CACHE, PROGRAMS, ROOT, llama_build_settings, llama_wheel, run

HERE, DIST, WORK = ROOT / "packaging", ROOT / "dist", CACHE / "freeze"
PYTHON = WORK / "environment" / PROGRAMS.name / "python"
PIP = (PYTHON, "-m", "pip", "--disable-pip-version-check")
_TOOLS = ("build", "pyinstaller>=6.10", *(() if sys.platform == "linux" else ("pillow",)))
# One library for each generation of processor. llama.cpp picks among them when it starts.
_PORTABLE = (
    "GGML_NATIVE=OFF",
    "GGML_BACKEND_DL=ON",
    "GGML_CPU_ALL_VARIANTS=ON",
    "CMAKE_INSTALL_BINDIR=llama_cpp/lib",
)
# The first would bring a copy of GTK that clashes with the desktop's. The rest are for appliances.
_UNWANTED_PLUGINS = ("*gtk3*", "*eglfs*", "*vnc*", "*linuxfb*", "*vkkhr*", "*evdev*", "*qglib*")
_DRAW_ICON = (
    "import sys; from PySide6.QtGui import QGuiApplication, QIcon;"
    "_ = QGuiApplication(['', '-platform', 'offscreen']);"
    "QIcon(sys.argv[1]).pixmap(512).save(sys.argv[2])"
)


def main() -> None:
    install()
    icon = ROOT / "resources" / "icons" / "semfp.svg"
    run(PYTHON, "-c", _DRAW_ICON, icon, WORK / "semfp.png")
    places = ("--distpath", DIST, "--workpath", WORK)
    run(PYTHON, "-m", "PyInstaller", "--noconfirm", "--clean", *places, HERE / "semfp.spec")
    app = DIST / ("semfp.app" if sys.platform == "darwin" else "semfp")
    beside = app / "Contents" / "Resources" if sys.platform == "darwin" else app
    run(PYTHON, HERE / "notices.py", WORK / "semfp" / "COLLECT-00.toc", beside / "THIRD-PARTY.txt")
    shutil.copytree(ROOT / "docs", beside / "manual")
    if sys.platform == "linux":
        for each in (icon, HERE / "semfp.desktop", HERE / "add-to-menu.sh"):
            shutil.copy(each, app)
    name = DIST / f"semfp-{sys.platform}-{platform.machine().lower()}"
    print(shutil.make_archive(str(name), "zip" if os.name == "nt" else "gztar", DIST, app.name))


def install() -> None:
    """An environment of its own, so that nothing for training or testing gets into the app."""
    if not PYTHON.parent.exists():
        venv.create(PYTHON.parent.parent, with_pip=True, symlinks=os.name != "nt")
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    left_out = runpy.run_path(str(ROOT / "core" / "semfp" / "edition.py"))["TRAINING_PACKAGES"]
    llama = next(each for each in wanted if each.startswith("llama-cpp-python"))
    build = llama_build_settings(gpu=False)
    build["SKBUILD_CMAKE_DEFINE"] = ";".join([build["SKBUILD_CMAKE_DEFINE"], *_PORTABLE])
    others = (each for each in wanted if each != llama and not each.startswith(left_out))
    run(*PIP, "install", *_TOOLS, *others, llama_wheel(llama, build, PIP))
    for pattern in _UNWANTED_PLUGINS:
        for plugin in PYTHON.parent.parent.glob(f"**/PySide6/**/plugins/*/{pattern}"):
            plugin.unlink()
    for earlier in DIST.glob("semfp-*.whl"):
        earlier.unlink()
    run(PYTHON, "-m", "build", "--outdir", DIST, ROOT)
    run(*PIP, "install", "--force-reinstall", "--no-deps", next(DIST.glob("semfp-*.whl")))


if __name__ == "__main__":
    main()
