"""Writing and verifying reports of 1,000 and 10,000 replies, by the command and by the library.

Real replies are replayed as an API's, with expected counts of their real size.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

from bench import Bench, print_row
from long_audit import Replay

from semfp.audit import runner
from semfp.events import run
from semfp.reports.verifier import verify_report
from semfp.reports.writer import write_report
from support.fake_api import completion


class Service(Replay):
    def answer(self, queries, settings, control):
        for reply in super().answer(queries, settings, control):
            request = json.dumps({"messages": [{"role": "user", "content": reply.prompt}]})
            raw = json.dumps(completion(reply.text)[1])
            yield reply.model_copy(update={"request": request, "raw": raw})


def seconds(work):
    started = time.monotonic()
    work()
    return f"{time.monotonic() - started:.2f}"


def measure(bench, audit_id, report):
    def command(*arguments):
        subprocess.run([sys.executable, "-m", "semfp", *arguments], check=True, capture_output=True)

    report.unlink(missing_ok=True)
    return [
        seconds(lambda: command("report", audit_id, "--out", report)),
        seconds(lambda: command("verify", report)),
        seconds(lambda: run(write_report(bench.workspace, audit_id, report, overwrite=True))),
        seconds(lambda: run(verify_report(report))),
        f"{report.stat().st_size / 1e6:.1f}",
    ]


def main():
    bench = Bench(__doc__)
    os.environ["SEMFP_HOME"] = str(bench.workspace.home)
    pool = bench.scored_replies(bench.collect("a", "a", 80, "Q4_0"))
    suspect, counts = Service([reading.text for reading, _ in pool]), [each for _, each in pool]
    replayed = nullcontext(lambda _, reading: counts[len(reading.text) % len(counts)])
    print_row("Replies", "semfp report", "semfp verify", "write_report", "verify_report", "MB")
    for replies in (1_000, 10_000):
        with patch.object(runner, "expectations", lambda *_: replayed):
            standing = bench.audit(f"{replies}", suspect, "a", max_queries=replies, until="budget")
        for _ in range(3):
            print_row(replies, *measure(bench, standing.plan.id, bench.work / "report.pdf"))


if __name__ == "__main__":
    main()
