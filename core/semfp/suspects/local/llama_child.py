"""A child process that runs llama.cpp, and survives the build that crashes on AMX processors."""

import signal
from pathlib import Path
from typing import Any

from semfp.child import Child, ChildCrashedError
from semfp.control import Control
from semfp.errors import SuspectError


class LlamaChild(Child):
    """The target takes the file's path, `arguments`, and whether to repack the weights.

    It must run the model once before its first yield, which is when such a build would crash.
    """

    def __init__(self, target: str, path: Path, *arguments: object, control: Control) -> None:
        self._name = path.name
        for repack in (True, False):  # The crash is in the code for repacked weights.
            super().__init__(target, path, *arguments, repack, control=control)
            try:
                super().send()
                return
            except ChildCrashedError as crash:
                self.close()
                if not repack or crash.status != -signal.SIGILL:
                    raise self._explain(crash) from crash
            except BaseException:
                self.close()
                raise

    def send(self, value: object = None) -> Any:
        try:
            return super().send(value)
        except ChildCrashedError as crash:
            raise self._explain(crash) from crash

    def _explain(self, crash: ChildCrashedError) -> SuspectError:
        return SuspectError(f"llama.cpp could not run {self._name}. {crash}")
