"""Timing a call, a command, or work in the window."""

import itertools
import os
import subprocess
import sys
import time


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*arguments, **variables):
    call = [sys.executable, "-m", "semfp", *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(call, check=True, capture_output=True, env=os.environ | variables)
    )


def in_window(start, is_done=None):
    """Also gives how long `start` held the event loop, and the longest that it was held after.

    With no `is_done`, `start` returns the job bar to wait for.
    """
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, timer, turns = QEventLoop(), QTimer(interval=2, timerType=Qt.PreciseTimer), []

    def turn():
        turns.append(time.perf_counter())
        if is_done() if is_done else not bar.runner.busy:
            loop.quit()

    timer.timeout.connect(turn)
    turns.append(time.perf_counter())
    bar = start()
    timer.start()
    loop.exec()
    timer.stop()
    assert is_done or not bar.error.text(), bar.error.text()
    click, *rest = (1000 * (later - earlier) for earlier, later in itertools.pairwise(turns))
    return f"{turns[-1] - turns[0]:.2f} ({click:.0f}; {max(rest, default=0):.0f} ms)"
