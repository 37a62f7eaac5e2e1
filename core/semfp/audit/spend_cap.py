"""A limit on what an audit may cost."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import Field

from semfp.errors import InputError
from semfp.records import Record
from semfp.suspects.interface import Query, Reply

_TEMPLATE_TOKENS = 64


class SpendCap(Record):
    """In whichever currency the price is."""

    limit: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    price_per_million_tokens: Annotated[float, Field(gt=0, allow_inf_nan=False)]

    @classmethod
    def if_set(cls, limit: float | None, price_per_million_tokens: float) -> Self | None:
        if limit is None:
            return None
        if not price_per_million_tokens:
            raise InputError("A spending cap needs the price of a million tokens.")
        return cls.checked(limit=limit, price_per_million_tokens=price_per_million_tokens)

    def affordable(
        self, queries: Sequence[Query], reply_tokens: int, billed_so_far: int
    ) -> Sequence[Query]:
        """The first of `queries` that stay within the limit, even if every reply is full length."""
        tokens_left = self.limit * 1e6 / self.price_per_million_tokens - billed_so_far
        for count, query in enumerate(queries):
            tokens_left -= len(query.prompt.encode()) + _TEMPLATE_TOKENS + reply_tokens
            if tokens_left < 0:
                return queries[:count]
        return queries


def billed_tokens(replies: Iterable[Reply]) -> int:
    """Where a service does not say, a high estimate."""
    return sum(
        reply.billed_tokens or _TEMPLATE_TOKENS + len((reply.prompt + reply.text).encode()) // 2
        for reply in replies
    )
