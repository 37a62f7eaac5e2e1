"""Finding the reply in each wire format. A reader raises one of `MALFORMED` if there is none."""

from dataclasses import dataclass
from typing import Any

from semfp.suspects.interface import Ending

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)

_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), "filtered"),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii"), "filtered"),
}


@dataclass(frozen=True)
class Answer:
    text: str
    reason: object = None  # The service's word for why it stopped.
    billed_tokens: int | None = None
    reasoned: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or self.reason == "error":
            raise ValueError("no text")

    @property
    def ending(self) -> Ending:
        return _ENDINGS.get(str(self.reason).lower(), "finished")


def openai_chat(body: Any) -> Answer:
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or ""
    reasoned = message.get("reasoning_content") or message.get("reasoning")
    return Answer(
        content if isinstance(content, str) else _text_of(content, "text"),
        "refusal" if message.get("refusal") else choice.get("finish_reason"),
        _sum(body.get("usage"), "total_tokens"),
        bool(reasoned or _reasoning_tokens(body, "completion_tokens_details")),
    )


def openai_completions(body: Any) -> Answer:
    choice = body["choices"][0]
    billed = _sum(body.get("usage"), "total_tokens")
    return Answer(choice["text"], choice.get("finish_reason"), billed)


def openai_responses(body: Any) -> Answer:
    if body["status"] not in ("completed", "incomplete"):
        raise ValueError("it failed")
    parts = [p for item in body["output"] if item["type"] == "message" for p in item["content"]]
    refused = any(part["type"] == "refusal" for part in parts)
    return Answer(
        _text_of(parts, "output_text"),
        "refusal" if refused else (body.get("incomplete_details") or {}).get("reason"),
        _sum(body.get("usage"), "total_tokens"),
        any(item["type"] == "reasoning" for item in body["output"]),
    )


def anthropic(body: Any) -> Answer:
    return Answer(
        _text_of(body["content"], "text"),
        body.get("stop_reason"),
        _sum(body.get("usage"), "input_tokens", "output_tokens"),
        any("thinking" in block["type"] for block in body["content"]),
    )


def gemini(body: Any) -> Answer:
    usage = body.get("usageMetadata")
    billed = _sum(usage, "totalTokenCount")
    if not body.get("candidates") and body["promptFeedback"]["blockReason"]:
        return Answer("", "safety", billed)
    candidate = body["candidates"][0]
    parts = candidate.get("content", {}).get("parts", [])
    return Answer(
        "".join(part.get("text", "") for part in parts if not part.get("thought")),
        candidate.get("finishReason"),
        billed,
        bool(_sum(usage, "thoughtsTokenCount")) or any(part.get("thought") for part in parts),
    )


def ollama(body: Any) -> Answer:
    message = body["message"]
    billed = _sum(body, "prompt_eval_count", "eval_count")
    return Answer(
        message["content"], body.get("done_reason"), billed, bool(message.get("thinking"))
    )


def _text_of(parts: Any, kind: str) -> str:
    return "".join(part["text"] for part in parts if part["type"] == kind)


def _reasoning_tokens(body: Any, details: str) -> int | None:
    return _sum((body.get("usage") or {}).get(details), "reasoning_tokens")


def _sum(usage: Any, *fields: str) -> int | None:
    """Usage is a courtesy, so nonsense in it does not spoil a reply."""
    counts = [usage.get(field) for field in fields] if isinstance(usage, dict) else [None]
    known = [each for each in counts if isinstance(each, int) and 0 <= each < 10**9]
    return sum(known) if len(known) == len(counts) else None
