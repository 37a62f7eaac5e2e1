"""The program's entry. Most of a launch is importing, so this sees to that alone."""

import gc
from importlib import import_module

# Between them they bring in most of the library. Once PySide6 is loaded, it reads the source of
# each module that is imported.
_BEFORE_QT = ("semfp.audit.batch", "semfp.demo", "semfp.diagnostics", "semfp.lab.wording")


def main() -> None:
    gc.disable()  # Importing makes next to no garbage. `stay_responsive` turns it on again.
    for name in _BEFORE_QT:
        import_module(name)
    from semfp_gui import app

    app.main()
