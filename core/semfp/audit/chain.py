"""An audit's custody record: each event names the hash of the one before it."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Literal

import semfp
from semfp.audit.plan import Plan
from semfp.records import OutsideText, Record, Sha256

START = "0" * 64  # What stands before the first link.
_LIBRARIES = ("llama-cpp-python", "transformers", "httpx", "tokenizers", "numpy", "cryptography")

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
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return ", ".join(versions)
