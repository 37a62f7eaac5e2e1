"""The folder that holds everything except secrets."""

from semfp.workspace.workspace import Workspace

__all__ = ["Workspace"]
