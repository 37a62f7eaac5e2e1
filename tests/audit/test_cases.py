import os
import threading
import time
from contextlib import closing

import pytest

from semfp.audit.cases import find_case, list_cases
from semfp.audit.notes import add_note
from semfp.control import Cancelled, Control
from semfp.errors import InputError, SuspectError
from semfp.events import Progress, run
from semfp.suspects.local import hashing
from semfp.turns import WAITING, take_turn
from support.suspects import Scripted, audit_of


def test_a_case_says_what_to_do_next(workspace, world):
    def step():
        return find_case(workspace, " the  LEAK").summary[2:5]

    audit_of(workspace, Scripted(world.replies["unmarked"][:2], "first"), case="The leak")
    assert step() == ("Finished", "Inconclusive", "Collect more replies")
    with pytest.raises(SuspectError):
        audit_of(workspace, Scripted([SuspectError("Down")], "second"), case="the leak")
    assert step() == ("Failed", "Inconclusive", "Resume the audit")
    audit_of(workspace, Scripted(world.replies["north"], "second"), case="the leak")
    assert step() == ("Finished", "Detected in 1 of 2", "Save a signed report")


def test_an_unfiled_audit_goes_by_its_suspect_and_can_take_notes(workspace, world):
    audit_of(workspace, Scripted(world.replies["north"][:3], "model.gguf"))
    note = add_note(workspace, "MODEL.gguf", " Found on a forum. ")
    (case,) = list_cases(workspace)
    assert (case.name, case.notes) == ("model.gguf", [note])
    with pytest.raises(InputError, match=r"This workspace has: model\.gguf"):
        find_case(workspace, "another")


def test_jobs_take_turns_in_the_order_that_they_came(tmp_path):
    first = run(take_turn(tmp_path, Control()))
    control, order = Control(), []
    waiting = {
        name: take_turn(tmp_path, control if name == "left" else Control())
        for name in ("second", "left", "third")
    }
    assert [next(each) for each in waiting.values()] == [Progress(WAITING)] * 3
    control.cancel()
    with pytest.raises(Cancelled):
        next(waiting["left"])

    def work(name):
        with closing(run(waiting[name])):
            order.append(name)

    threads = [threading.Thread(target=work, args=(name,)) for name in ("third", "second")]
    for each in threads:
        each.start()
    first.close()
    for each in threads:
        each.join()
    assert order == ["second", "third"]


def test_a_file_is_hashed_again_only_if_it_was_written_to(tmp_path, monkeypatch):
    (file := tmp_path / "model.gguf").write_bytes(b"first")
    before, found = hashing.identify([file], Control()), file.stat()
    with monkeypatch.context() as patch:
        patch.delattr(hashing, "file_sha256")
        assert hashing.identify([file], Control()) == before
    time.sleep(0.05)
    file.write_bytes(b"other")
    os.utime(file, ns=(found.st_atime_ns, found.st_mtime_ns))
    assert hashing.identify([file], Control()) != before
