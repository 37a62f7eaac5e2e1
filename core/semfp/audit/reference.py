"""The unmarked model as a source of expected counts."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from semfp.control import Control
from semfp.errors import InputError, SemfpError
from semfp.records import file_sha256
from semfp.suspects.local.llama_child import LlamaChild
from semfp.watermark.profile import Profile
from semfp.watermark.reading import Reading
from semfp.watermark.table import PairAmounts
from semfp.watermark.weights import Statistic
from semfp.workspace import Workspace

# From a prompt and its reply to how often the unmarked model would have written each pair.
Expect = Callable[[str, Reading], PairAmounts]


def expectations(
    workspace: Workspace, profile: Profile, statistic: Statistic, control: Control
) -> AbstractContextManager[Expect]:
    if statistic == "table":
        return expectations_of(None, profile, control)
    path = workspace.reference(profile)
    if path is None:
        raise InputError(
            "The workspace holds no copy of the unmarked model, so only table weights can be used."
        )
    # Only a file that the profile names is known to predate the colours.
    if file_sha256(path) not in profile.reference_sha256:
        raise SemfpError(f"The unmarked model {path} has been altered. Restore it from a backup.")
    return expectations_of(path, profile, control)


@contextmanager
def expectations_of(path: Path | None, profile: Profile, control: Control) -> Iterator[Expect]:
    """With no model nothing is expected, as the table's weights need."""
    if path is None:
        yield lambda *_: PairAmounts.total([])
        return
    target = "semfp.audit.reference_worker:expected_pairs"
    with LlamaChild(target, path, profile.request.temperature, control=control) as child:
        yield lambda prompt, reading: child.send((prompt, reading.tokens, reading.counted))
