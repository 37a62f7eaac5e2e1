"""Write the licences of all that the frozen app holds. It runs in the app's build environment.

python packaging/notices.py COLLECT.toc OUT
"""

import ast
import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_BUILD_TOOLS = {"semfp", "pip", "build", "setuptools", "altgraph", "pyproject_hooks"}
_LICENCE_FILE = re.compile(r"(?i)^(licen[cs]e|copying|notice)")
_COMMON_LICENCES = Path("/usr/share/common-licenses")
_WITH_FONT_LICENCES = (
    "fonts-noto-core",
    "fonts-dejavu-core",
)  # The texts of the OFL and of Vera's.
_INTRODUCTION = """\
semfp's app includes the software below, each under its own licence.

Qt and PySide6 are used under the GNU Lesser General Public License, version 3. They are separate,
unchanged libraries in this folder, which you may replace. Their source is at https://code.qt.io,
and the notices for what Qt holds, such as ICU, are at https://doc.qt.io/qt-6/licenses-used-in-qt.html.
"""


def main(table_of_contents: Path, out: Path) -> None:
    (collected,) = ast.literal_eval(table_of_contents.read_text("utf-8"))
    libraries = [Path(source) for _, source, kind in collected if kind == "BINARY"]
    sections = [*_python(), *_packages(), *_carried(), *_system(libraries)]
    parts = (f"{'=' * 100}\n{title}\n{'=' * 100}\n\n{text}\n" for title, text in sections)
    out.write_text("\n".join([_INTRODUCTION, *parts]), "utf-8")


def _python() -> Iterator[tuple[str, str]]:
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    found = next(each / "LICENSE.txt" for each in places if (each / "LICENSE.txt").exists())
    yield f"Python {sys.version.split()[0]}", _read(found)


def _packages() -> Iterator[tuple[str, str]]:
    for package in sorted(metadata.distributions(), key=lambda each: each.name.casefold()):
        if package.name not in _BUILD_TOOLS:
            about = package.metadata
            named = [*about.get_all("License-Expression", []), *about.get_all("License", [])]
            files = (each for each in package.files or () if _LICENCE_FILE.match(each.name))
            texts = [_read(Path(each.locate())) for each in files if each.suffix != ".pyc"]
            parts = "\n".join(sorted(set(_compiled_in(package))))
            yield f"{package.name} {package.version}", "\n\n".join([*named, *texts, parts])


def _compiled_in(package: metadata.Distribution) -> Iterator[str]:
    """From its bill of materials, if it has one."""
    for path in (each for each in package.files or () if each.match("sboms/*.json")):
        for part in json.loads(path.read_binary()).get("components", []):
            terms = [
                each.get("expression") or each["license"].get("id") or each["license"]["name"]
                for each in part.get("licenses", [])
            ]
            if terms:
                author = f", by {part['author']}" if part.get("author") else ""
                yield f"It holds {part['name']}{author}: {', '.join(terms)}"


def _carried() -> Iterator[tuple[str, str]]:
    """What those packages hold without its licence."""
    for path in sorted(Path(__file__).with_name("licences").glob("*.txt")):
        yield path.stem, _read(path)


def _system(libraries: list[Path]) -> Iterator[tuple[str, str]]:
    """Those that PyInstaller copied from the build machine, if that is Debian or its kin."""
    own = (each for each in libraries if not each.is_relative_to(sys.prefix))
    patterns = [f"*/{each.name}" for each in own]
    if not patterns or not shutil.which("dpkg"):
        return
    owners = subprocess.run(["dpkg", "-S", *patterns], capture_output=True, text=True).stdout
    for package in sorted({*re.findall(r"(?m)^([\w.+-]+)[:,]", owners), *_WITH_FONT_LICENCES}):
        path = Path("/usr/share/doc", package, "copyright")
        yield package, _read(path) if path.exists() else "See this Debian package's copyright file."
    for path in sorted(each for each in _COMMON_LICENCES.iterdir() if not each.is_symlink()):
        yield f"{path}, to which the notices above refer", _read(path)


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
