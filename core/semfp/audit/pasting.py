"""Collecting by hand, from a suspect that has only a chat page.

Nothing is scored until the collection is sealed, and nothing can be added after. Someone who saw
scores while pasting could keep the replies that helped.
"""

from collections.abc import Generator, Sequence
from typing import Self

from semfp.audit.planning import AuditRequest, seal_plan
from semfp.audit.runner import carry_out
from semfp.audit.standing import Standing
from semfp.audit.store import AuditStore
from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.suspects.api.services import parse_url
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.watermark.profile import RequestSettings
from semfp.workspace import Workspace

MAX_REPLY_CHARACTERS = 200_000


class ChatPage:
    def __init__(self, address: str) -> None:
        typed = address.strip()
        if not typed:
            raise InputError("Give the chat page's address.")
        # A query could hold a session's token.
        self._url = parse_url(typed if "://" in typed else f"https://{typed}").copy_with(query=None)

    def describe(self, control: Control) -> SuspectRecord:
        return SuspectRecord(
            kind="pasted",
            identity=f"page:{self._url.host.removeprefix('www.')}",
            label=f"The chat page at {self._url.host}",
            location=str(self._url),
            details={},
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        raise InputError("semfp does not visit a chat page. Its replies are pasted in.")


class PastedCollection:
    """Each reply is in the workspace as soon as it is added, so the work can span many sittings."""

    def __init__(self, workspace: Workspace, audit_id: str) -> None:
        self._workspace, self._store = workspace, AuditStore(workspace)
        self.plan = self._store.audit(audit_id).plan
        prompts = workspace.prompts(self.plan.prompts_sha256)
        self._queries = self.plan.queries(prompts, self.plan.max_queries)

    @classmethod
    def begin(cls, workspace: Workspace, request: AuditRequest, page: ChatPage) -> Self:
        return cls(workspace, seal_plan(workspace, request, page, Control()).id)

    def replies(self) -> list[Reply]:
        return [each.reply for each in self._store.replies(self.plan.id)]

    def next_query(self) -> Query | None:
        return next(iter(self._queries[len(self.replies()) :]), None)

    def add(self, query: Query, text: str | None) -> None:
        """`text` is None if the page would not answer."""
        with self._store.running(self.plan.id):
            self._require_open()
            if query != self.next_query():
                raise InputError("That prompt has been answered already, in another window.")
            if text is not None:
                self._check(query, text)
            reply = Reply(
                number=query.number,
                prompt=query.prompt,
                text=text or "",
                ending="rejected" if text is None else "finished",
                raw="",
            )
            self._store.add_reply(self.plan.id, reply)

    def take_back(self) -> None:
        """Remove the last reply, as after pasting the wrong thing."""
        with self._store.running(self.plan.id):
            self._require_open()
            self._store.remove_unscored_reply(self.plan.id, len(self.replies()))

    def seal(self, control: Control | None = None) -> Job[Standing]:
        """Close the collection for good, and score it all. If cut off, it may be run again."""
        collected = len(self.replies())
        if not collected:
            raise InputError("Paste at least one reply first.")
        page = ChatPage(self.plan.suspect.location)
        control = control or Control()
        return (
            yield from carry_out(self._workspace, self.plan, page, collected, "budget", control)
        )

    def _require_open(self) -> None:
        if not self._store.audit(self.plan.id).is_being_pasted:
            raise InputError("This collection is sealed.")

    def _check(self, query: Query, text: str) -> None:
        if len(text) > MAX_REPLY_CHARACTERS:
            raise InputError(f"That is longer than {MAX_REPLY_CHARACTERS:,} characters.")
        if text.strip() in ("", query.prompt):
            raise InputError("That is not a reply. Copy the page's answer, and paste it here.")
