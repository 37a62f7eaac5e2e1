"""An audit's custody record: each event names the hash of the one before it."""

import platform
import sqlite3
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Literal

import semfp
from semfp.audit.plan import Plan
from semfp.records import OutsideText, Record, Sha256, now, sha256

START = "0" * 64  # What stands before the first link.
LIBRARIES = ("llama-cpp-python", "transformers", "httpx", "tokenizers", "numpy", "cryptography")

Kind = Literal["sealed", "started", "reply", "withdrawn", "error", "ended"]


class Link(Record):
    previous: Sha256
    at: str
    kind: Kind
    number: int  # Of the query, or 0.
    facts: dict[str, OutsideText]
    # Of a stored reply or an error's text. By hash, so that a report can withhold them.
    content_sha256: Sha256 | None


def sealing_facts(plan: Plan) -> dict[str, str]:
    return {
        "plan": plan.digest(),
        "plan_withheld": plan.withheld().digest(),
        "profiles": " ".join(claim.profile.digest() for claim in plan.claims),
    }


@cache
def software_versions() -> str:
    versions = [semfp.SOFTWARE, f"Python {platform.python_version()} on {platform.platform()}"]
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return ", ".join(versions)


def append_link(
    connection: sqlite3.Connection,
    audit_id: str,
    kind: Kind,
    number: int = 0,
    *,
    facts: dict[str, str] | None = None,
    content: str | None = None,
    error: str | None = None,
) -> None:
    """In the same transaction as the event, so that neither exists without the other."""
    query = "SELECT position, sha256 FROM links WHERE audit = ? ORDER BY position DESC LIMIT 1"
    position, previous = connection.execute(query, (audit_id,)).fetchone() or (0, START)
    link = Link(
        previous=previous,
        at=now(),
        kind=kind,
        number=number,
        facts=facts or {},
        content_sha256=content if error is None else sha256(error.encode()),
    )
    insert_link(connection, audit_id, position + 1, link, error)


def insert_link(
    connection: sqlite3.Connection, audit_id: str, position: int, link: Link, error: str | None
) -> None:
    row = (audit_id, position, link.digest(), link.stored(), error)
    connection.execute("INSERT INTO links VALUES (?, ?, ?, ?, ?)", row)
