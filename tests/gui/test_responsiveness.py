import gc
import sys
import weakref

from PySide6.QtCore import Qt

from semfp_gui import responsiveness


class Cycle:
    def __init__(self):
        self.own = self


def test_garbage_that_was_set_aside_is_freed_once_nobody_is_looking(qapp, monkeypatch):
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    responsiveness.stay_responsive(qapp)
    try:
        kept = Cycle()
        gc.collect()
        watched, kept = weakref.ref(kept), None
        gc.collect()
        assert watched()
        qapp.applicationStateChanged.emit(Qt.ApplicationInactive)
        assert not watched()
    finally:
        qapp.applicationStateChanged.disconnect(responsiveness._sweep_if_unwatched)
        gc.callbacks.remove(responsiveness._set_survivors_aside)
        gc.unfreeze()
