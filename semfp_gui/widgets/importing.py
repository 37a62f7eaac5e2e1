"""The button that takes in any of semfp's encrypted files."""

from PySide6.QtWidgets import QPushButton

from semfp.workspace import Workspace
from semfp_gui.bridge import as_job_apart
from semfp_gui.widgets.basics import button
from semfp_gui.widgets.dialogs import choose_sealed
from semfp_gui.widgets.job_bar import JobBar


def import_button(
    workspace: Workspace, bar: JobBar, text: str = "Import…", *, primary: bool = False
) -> QPushButton:
    return button(text, lambda: start_import(workspace, bar), primary=primary)


def start_import(workspace: Workspace, bar: JobBar, file: str = "") -> None:
    if chosen := choose_sealed(bar, "The file to import", file):
        job = as_job_apart("Importing", workspace, "semfp.transfer.importing:import_file", *chosen)
        bar.start(job, "\n".join, brief=True)
