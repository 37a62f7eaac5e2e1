"""What the user has set for this workspace."""

import getpass
import re
from contextlib import suppress
from typing import Self

from semfp.errors import InputError
from semfp.records import OutsideText, Record
from semfp.workspace.workspace import Workspace

_SETTING = "preferences"
_URL = r"https?://[\w.\-]+(:\d{1,5})?([/?][!-~]*)?"


class Preferences(Record):
    operator: OutsideText = ""
    timestamp_authority: OutsideText = ""  # An RFC 3161 service's URL. By default, none.

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return cls.parse(workspace.setting(_SETTING) or "{}")

    def save(self, workspace: Workspace) -> None:
        if self.timestamp_authority and not re.fullmatch(_URL, self.timestamp_authority):
            raise InputError(
                "A timestamp authority's address starts with https:// or http://, and holds no "
                "password."
            )
        workspace.put_setting(_SETTING, self.stored())

    def operator_or_account(self) -> str:
        with suppress(OSError, KeyError):  # A container's user may have no name.
            return self.operator or f"The computer account “{getpass.getuser()}”"
        return "Not stated"
