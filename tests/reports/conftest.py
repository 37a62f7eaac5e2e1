import pytest

from semfp.events import run
from semfp.reports.writer import write_report
from support.suspects import audit_of


@pytest.fixture
def report_of(workspace, tmp_path):
    def report_of(suspect, withhold=False, **settings):
        audit_id = audit_of(workspace, suspect, **settings).plan.id
        return run(
            write_report(workspace, audit_id, tmp_path / f"{audit_id}.pdf", withhold=withhold)
        )

    return report_of


@pytest.fixture
def report(report_of, world):
    return report_of(world.replies["north"])
