# PyInstaller's recipe for the investigators' app. packaging/freeze.py runs it.

import sys
from importlib.resources import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs

from semfp import __version__

HERE = Path(SPECPATH)
PACKAGE = Path(str(files("semfp")))

# Child processes name their modules in strings.
own_modules = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if path.stem != "__main__"
]
analysis = Analysis(
    [str(HERE / "launcher.py")],
    binaries=collect_dynamic_libs("llama_cpp", search_patterns=["*.so*", "*.dylib", "*.dll"]),
    datas=collect_data_files("semfp_resources"),
    hiddenimports=[*own_modules, "semfp_resources"],
    excludes=["tkinter", "readline", "setuptools", "PySide6.QtQml", "PySide6.QtQuick"],
)
modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else str(Path(workpath).parent / "semfp.png")
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in (("semfp-gui", False), ("semfp", True))
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="semfp")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="semfp.app",
        icon=icon,
        version=__version__,
        info_plist={"LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
