"""Turning a request into a sealed plan, and estimating what it will take."""

import os
from dataclasses import dataclass
from typing import get_args

import semfp
from semfp.audit.plan import (
    DEFAULT_ALPHA,
    DEFAULT_QUERIES,
    MAX_ALPHA,
    MAX_QUERIES,
    MIN_ALPHA,
    Claim,
    Plan,
    PromptSource,
    Until,
)
from semfp.audit.spend_cap import SpendCap
from semfp.audit.store import AuditStore
from semfp.audit.wording import count
from semfp.control import Control
from semfp.errors import InputError
from semfp.lists.prompts import check_prompts
from semfp.records import now
from semfp.suspects.interface import Suspect, SuspectRecord
from semfp.suspects.transcript import Transcript
from semfp.watermark.power import DILUTION, POWER, Strength
from semfp.watermark.profile import Profile
from semfp.watermark.sequential import Spending
from semfp.watermark.weights import Statistic
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.preferences import Preferences

_PROMPT_TOKENS = 40  # A short prompt in a chat template.


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    fingerprint: str
    all_copies: bool = False  # Also test every other recipient's copy of the same model.
    prompts: list[str] | None = None  # In place of the fingerprint's own pool.
    max_queries: int | None = None  # By default each prompt is asked once, up to 1,000 of them.
    until: Until = "128-bits"
    alpha: float = DEFAULT_ALPHA
    statistic: Statistic | None = None  # By default "model", if the unmarked model is at hand.
    spend_cap: SpendCap | None = None
    case: str = ""
    operator: str = ""  # By default the one in the preferences, or else the computer account.
    authority: str = ""  # What entitles the operator to query the suspect.


@dataclass(frozen=True)
class Estimate:
    goal: str
    queries: int | None  # None when the fingerprint is too faint for any budget.
    tokens: int | None  # Prompts and replies together.

    def describe(self, price_per_million_tokens: float = 0) -> str:
        if self.queries is None or self.tokens is None:
            return f"{self.goal}: the fingerprint is too faint. Embed it for longer."
        cost = self.tokens * price_per_million_tokens / 1e6
        priced = f", costing {cost:,.{2 if cost >= 0.1 else 4}f}" if cost else ""
        queries = count(self.queries, "query", "queries")
        return f"{self.goal}: about {queries} and {self.tokens:,} tokens{priced}."


def seal_plan(
    workspace: Workspace,
    request: AuditRequest,
    suspect: Suspect,
    control: Control,
    record: SuspectRecord | None = None,
) -> Plan:
    """Check the request, identify the suspect, and store the plan. No audit prompt is sent yet."""
    fingerprints = _fingerprints(workspace, request)
    profile = fingerprints[0].profile
    statistic = _statistic(workspace, request, profile)
    for fingerprint in fingerprints:
        workspace.checked_seed(fingerprint)  # A locked keyring must not use up an attempt.
    source, prompts = _prompts(workspace, request, profile, suspect)
    max_queries = request.max_queries or min(DEFAULT_QUERIES, len(prompts))
    if source == "transcript":
        max_queries = min(request.max_queries or MAX_QUERIES, len(prompts))
    record = record or suspect.describe(control)
    if request.spend_cap and record.kind != "api":
        raise InputError("A spending cap applies only to an API.")
    digest = workspace.put_prompts(prompts)
    store = AuditStore(workspace)
    case = store.case_named(request.case)
    operator = request.operator.strip() or Preferences.of(workspace).operator_or_account()
    return store.seal(
        record.identity,
        lambda audit_id, attempt: Plan(
            format=1,
            id=audit_id,
            sealed_at=now(),
            software=semfp.SOFTWARE,
            case=case,
            operator=operator,
            authority=request.authority.strip(),
            suspect=record,
            claims=[_claim(fingerprint) for fingerprint in fingerprints],
            nonce=os.urandom(32).hex(),
            prompt_source=source,
            prompts_sha256=digest,
            statistic=statistic,
            alpha=request.alpha,
            attempt=attempt,
            until=request.until,
            max_queries=max_queries,
            spend_cap=request.spend_cap,
            control_of=None,
        ),
    )


def estimate(workspace: Workspace, request: AuditRequest) -> list[Estimate]:
    """What a suspect's first audit should take to reach a verdict."""
    fingerprints = _fingerprints(workspace, request)
    statistic = _statistic(workspace, request, fingerprints[0].profile)
    spending = Spending(request.alpha, 1, len(fingerprints))
    estimates = _estimates([_claim(each) for each in fingerprints], statistic, spending)
    return estimates + _from_the_lab(fingerprints[0])


def replies_for_a_verdict(plan: Plan) -> list[int | None]:
    """On an intact copy, and on a weakened one."""
    return [each.queries for each in _estimates(plan.claims, plan.statistic, plan.spending)]


def _estimates(claims: list[Claim], statistic: Statistic, spending: Spending) -> list[Estimate]:
    strength = min((claim.strength for claim in claims), key=lambda each: each.z[statistic])
    estimates = []
    for goal, dilution, power in (
        ("To detect an intact copy", 1, 0.5),
        (f"To detect a copy {DILUTION} times weaker, or to say “not detected”", DILUTION, POWER),
    ):
        queries = strength.replies_needed(statistic, spending, dilution, power)
        estimates.append(Estimate(goal, queries, queries and _tokens(strength, queries)))
    return estimates


def _from_the_lab(fingerprint: Fingerprint) -> list[Estimate]:
    tried = [each for each in fingerprint.lab.results if not each.unmarked]
    found = [(each.detected_at, each.title) for each in tried if each.detected_at]
    if not found:
        return []
    queries, title = max(found)
    goal = f"To detect the hardest copy that the lab found ({title})"
    if missed := len(tried) - len(found):
        goal += f", though it missed {missed} of {len(tried)}"
    return [Estimate(goal, queries, _tokens(fingerprint.training.strength, queries))]


def _tokens(strength: Strength, queries: int) -> int:
    return round(queries * (_PROMPT_TOKENS + strength.tokens / strength.replies))


def check_budget(max_queries: int | None, until: str | None) -> None:
    if max_queries is not None and not 1 <= max_queries <= MAX_QUERIES:
        raise InputError(f"The number of queries must be from 1 to {MAX_QUERIES:,}.")
    if until is not None and until not in get_args(Until):
        raise InputError(f"An audit runs until one of: {', '.join(get_args(Until))}.")


def copies_of(workspace: Workspace, first: Fingerprint) -> list[Fingerprint]:
    """That one, and then every other recipient's copy of the same model and domain."""
    others = (each for each in workspace.fingerprints() if each != first)
    return [first, *(each for each in others if _shares_audits(first, each))]


def _fingerprints(workspace: Workspace, request: AuditRequest) -> list[Fingerprint]:
    check_budget(request.max_queries, request.until)
    if not MIN_ALPHA <= request.alpha <= MAX_ALPHA:
        raise InputError(f"α must be from {MIN_ALPHA} to {MAX_ALPHA}.")
    first = workspace.fingerprint(request.fingerprint)
    return copies_of(workspace, first) if request.all_copies else [first]


def _prompts(
    workspace: Workspace, request: AuditRequest, profile: Profile, suspect: Suspect
) -> tuple[PromptSource, list[str]]:
    if isinstance(suspect, Transcript):
        if request.prompts is not None:
            raise InputError("A transcript brings its own prompts.")
        return "transcript", [prompt for prompt, _ in suspect.exchanges]
    if request.prompts is None:
        return "pool", workspace.prompts(profile.prompt_pool_sha256)
    return "operator", check_prompts(request.prompts)


def _shares_audits(first: Fingerprint, second: Fingerprint) -> bool:
    own = {"recipient", "weight_table_sha256", "off_domain_prompts_sha256"}
    return first.profile.model_dump(exclude=own) == second.profile.model_dump(exclude=own)


def _statistic(workspace: Workspace, request: AuditRequest, profile: Profile) -> Statistic:
    at_hand: list[Statistic] = ["table", "model"] if workspace.reference(profile) else ["table"]
    if request.statistic not in (None, *at_hand):
        raise InputError(
            f"The statistics available for this fingerprint are: {', '.join(at_hand)}."
        )
    return request.statistic or at_hand[-1]


def _claim(fingerprint: Fingerprint) -> Claim:
    return Claim(
        name=fingerprint.name,
        created_at=fingerprint.created_at,
        profile=fingerprint.profile,
        commitment=fingerprint.commitment,
        strength=fingerprint.training.strength,
    )
