"""What pip cannot install on Linux, and the command that does."""

import ctypes
import importlib.util
import shutil
import subprocess
import sys
from typing import NamedTuple


class Need(NamedTuple):
    name: str  # A shared library, a program or a font. dnf and zypper find packages by these.
    debian: str
    arch: str

    @property
    def is_library(self) -> bool:
        return ".so." in self.name

    @property
    def rpm_capability(self) -> str:
        if self.is_library:
            return f"'{self.name}()(64bit)'"
        return f"'{self.name}'" if self.name.startswith("font(") else f"/usr/bin/{self.name}"

    def is_present(self) -> bool:
        if self.name.startswith("font("):
            query = ["fc-list", self.name[5:-1]]
            return bool(shutil.which("fc-list") and subprocess.check_output(query))
        if not self.is_library:
            return bool(shutil.which(self.name))
        try:
            ctypes.CDLL(self.name)
        except OSError:
            return False
        return True


FOR_THE_APP = (
    Need("g++", "g++", "gcc"),
    Need("libEGL.so.1", "libegl1", "libglvnd"),
    Need("libGL.so.1", "libgl1", "libglvnd"),
    Need("libglib-2.0.so.0", "libglib2.0-0", "glib2"),
    Need("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
    Need("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    Need("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    Need("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    Need("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    Need("libxcb-xkb.so.1", "libxcb-xkb1", "libxcb"),
    Need("libfontconfig.so.1", "libfontconfig1", "fontconfig"),
    Need("libdbus-1.so.3", "libdbus-1-3", "dbus"),
    # For replies in reports.
    Need("fc-list", "fontconfig", "fontconfig"),
    Need("font(:lang=bn)", "fonts-noto-core", "noto-fonts"),  # DejaVu would pass for Arabic.
    Need("font(:lang=zh-cn)", "fonts-noto-cjk", "noto-fonts-cjk"),
    Need("font(:lang=und-zsye)", "fonts-noto-color-emoji", "noto-fonts-emoji"),
)
FOR_THE_TESTS = (
    Need("Xvfb", "xvfb", "xorg-server-xvfb"),
    Need("dbus-daemon", "dbus", "dbus"),
    Need("gnome-keyring-daemon", "gnome-keyring", "gnome-keyring"),
    Need("pdfsig", "poppler-utils", "poppler"),
    Need("openssl", "openssl", "openssl"),
)


def missing(testing: bool) -> list[Need]:
    needs = FOR_THE_APP + (FOR_THE_TESTS if testing else ())
    absent = [need for need in needs if not need.is_present()]
    if shutil.which("clang++"):
        absent = [need for need in absent if need.name != "g++"]
    if importlib.util.find_spec("ensurepip") is None:  # Debian ships it apart from Python.
        absent.append(Need("ensurepip", "python3-venv", "python"))
    return absent


def install_command(needs: list[Need]) -> str | None:
    if shutil.which("apt-get"):
        return f"sudo apt-get install {' '.join(need.debian for need in needs)}"
    if shutil.which("pacman"):
        return f"sudo pacman -S --needed {' '.join(need.arch for need in needs)}"
    for manager in filter(shutil.which, ("dnf", "zypper")):
        return f"sudo {manager} install {' '.join(need.rpm_capability for need in needs)}"
    return None


def advice(testing: bool) -> str | None:
    """What to tell the user, if anything is missing."""
    needs = missing(testing) if sys.platform == "linux" else []
    if not needs:
        return None
    command = install_command(needs)
    how = f"Install them with:\n\n  {command}\n" if command else "Install them, and try again."
    return f"semfp needs these from the system: {', '.join(need.name for need in needs)}.\n{how}"


if __name__ == "__main__":
    print(*(need.debian for need in missing(testing=True)))
