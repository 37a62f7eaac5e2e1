"""Starts the window."""

import sys
import traceback
from importlib.resources import files
from types import TracebackType

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from semfp.errors import SemfpError
from semfp_gui.theme import apply_theme
from semfp_gui.widgets.dialogs import show_error
from semfp_gui.window import MainWindow


def main() -> None:
    application = QApplication(sys.argv)
    application.setApplicationName("semfp")
    application.setWindowIcon(QIcon(str(files("semfp_resources") / "icons" / "semfp.svg")))
    apply_theme(application)
    sys.excepthook = _report_uncaught
    window = MainWindow()
    window.show()
    sys.exit(application.exec())


def _report_uncaught(
    _kind: type[BaseException], error: BaseException, _trace: TracebackType | None
) -> None:
    if isinstance(error, SemfpError):
        show_error(str(error))
    else:
        traceback.print_exception(error)
        show_error(f"semfp met a fault of its own: {error!r}")
