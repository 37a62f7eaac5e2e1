import pytest

from semfp.suspects.api import pacing, retrying


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_BACKOFF_S", 0.0005)
    monkeypatch.setattr(pacing, "SHORTEST_TIMEOUT_S", 1.0)
