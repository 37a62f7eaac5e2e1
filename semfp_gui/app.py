"""Starts the window."""

import sys
from importlib.resources import files
from types import TracebackType

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from semfp.errors import SemfpError
from semfp_gui.bridge import own_fault
from semfp_gui.widgets.dialogs import show_error
from semfp_gui.window import MainWindow


def main() -> None:
    application = QApplication(sys.argv)
    application.setApplicationName("semfp")
    application.setWindowIcon(QIcon(str(files("semfp_resources") / "icons" / "semfp.svg")))
    application.setDesktopFileName("semfp")
    sys.excepthook = _report_uncaught
    window = MainWindow()
    window.show()
    for place in application.arguments()[1:]:  # From “Open with”.
        window.open(place)
    sys.exit(application.exec())


def _report_uncaught(
    _kind: type[BaseException], error: BaseException, _trace: TracebackType | None
) -> None:
    if isinstance(error, SemfpError | OSError):
        show_error(str(error))
    else:
        show_error(own_fault(error))
