import subprocess
import sys

LAUNCH = """
from semfp_gui import app, launch
from PySide6.QtCore import QTimer

class Brief(app.MainWindow):
    def showEvent(self, event):
        print(self.windowTitle(), self.cases.home.demo_button.text())
        QTimer.singleShot(100, self.close)

app.MainWindow = Brief
launch.main()
"""


def test_the_app_starts_in_a_fresh_process(qapp_args):
    command = [sys.executable, "-c", LAUNCH, *qapp_args[1:]]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (0, "semfp Run the demo\n"), result.stderr
