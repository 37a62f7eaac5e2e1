# PyInstaller's recipe for the investigators' app. packaging/freeze.py runs it.

import sys
from importlib.resources import files
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata

from semfp import __version__
from semfp.audit.chain import LIBRARIES
from semfp.edition import TRAINING_PACKAGES

HERE = Path(SPECPATH)
PACKAGE = Path(str(files("semfp")))
# Every Linux desktop has these, and its drivers and font settings need its own versions.
FROM_THE_DESKTOP = ("libstdc++", "libgcc_s", "libX11", "libfontconfig", "libfreetype")

# Child processes name their modules in strings.
own_modules = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if path.stem != "__main__"
]
# The custody chain records their versions.
versions = [d for name in LIBRARIES if name not in TRAINING_PACKAGES for d in copy_metadata(name)]
analysis = Analysis(
    [str(HERE / "launcher.py")],
    binaries=collect_dynamic_libs("llama_cpp", search_patterns=["*.so*", "*.dylib", "*.dll"]),
    datas=[*collect_data_files("semfp_resources"), *versions],
    hiddenimports=[*own_modules, "semfp_resources"],
    excludes=["tkinter", "readline", "setuptools", "PySide6.QtQml", "PySide6.QtQuick"],
)
modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else str(Path(workpath).parent / "semfp.png")
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in (("semfp-gui", False), ("semfp", True))
]
binaries = [each for each in analysis.binaries if not each[0].startswith(FROM_THE_DESKTOP)]
# pip's record of where a wheel came from would name a folder of the build machine.
datas = [each for each in analysis.datas if not each[0].endswith("direct_url.json")]
folder = COLLECT(*programs, binaries, datas, name="semfp")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="semfp.app",
        icon=icon,
        version=__version__,
        info_plist={"LSBackgroundOnly": False, "NSHighResolutionCapable": True},
    )
