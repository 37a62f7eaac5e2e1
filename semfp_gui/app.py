"""Starts the window."""

import sys
from types import TracebackType

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from semfp.errors import SemfpError
from semfp_gui.bridge import own_fault
from semfp_gui.responsiveness import stay_responsive
from semfp_gui.theme import icon_path
from semfp_gui.widgets.dialogs import show_error
from semfp_gui.window import MainWindow


def main() -> None:
    application = QApplication(sys.argv)
    application.setApplicationName("semfp")
    application.setWindowIcon(QIcon(str(icon_path("semfp"))))
    application.setDesktopFileName("semfp")
    sys.excepthook = _report_uncaught
    stay_responsive(application)
    window = MainWindow()
    window.show()
    window.open(*application.arguments()[1:])  # From “Open with”.
    sys.exit(application.exec())


def _report_uncaught(
    _kind: type[BaseException], error: BaseException, _trace: TracebackType | None
) -> None:
    if isinstance(error, SemfpError | OSError):
        show_error(str(error))
    else:
        show_error(own_fault(error))
