"""What of a reply counts. Every path to a score goes through here, and none of it sees a colour."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semfp.watermark.colours import Pairs, pack
from semfp.watermark.tokens import OwnerTokenizer

# Far more than a plan asks for; they bound the cost of a suspect that ignores the length cap.
MAX_SCORED_CHARACTERS = 20_000
MAX_SCORED_TOKENS = 2_048

_THINKING_ENDS = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINKING_STARTS = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    text: str
    tokens: NDArray[np.int64]
    pairs: Pairs  # Each token with the one before it, so one fewer than the tokens.
    eligible: NDArray[np.bool_]  # Pairs that hold no special token and do not occur in the prompt.
    # Eligible pairs whose two previous tokens have not stood together earlier in the reply. At the
    # others a model is mostly copying itself, which says little of what it was taught.
    counted: NDArray[np.bool_]


def answer_text(reply: str) -> str:
    """The answer without inline reasoning, in one spelling of accents, spaces and line ends.

    A template may have supplied the opening tag, and a length cap may have cut the closing one.
    """
    answer = _THINKING_STARTS.split(_THINKING_ENDS.split(reply)[-1])[0]
    return normalised(answer.strip()[:MAX_SCORED_CHARACTERS])


def holds_reasoning(reply: str) -> bool:
    return bool(_THINKING_STARTS.search(reply) or _THINKING_ENDS.search(reply))


def read_replies(
    tokenizer: OwnerTokenizer, prompts: list[str], replies: list[str]
) -> list[Reading]:
    prompts = [normalised(prompt.strip()) for prompt in prompts]
    # A completion endpoint may repeat the prompt before its answer.
    texts = [
        answer_text(reply).removeprefix(prompt).lstrip()
        for prompt, reply in zip(prompts, replies, strict=True)
    ]
    encoded = tokenizer.encode_all(texts + prompts)
    return [
        _reading(tokenizer, text, tokens[:MAX_SCORED_TOKENS], prompt_tokens)
        for text, tokens, prompt_tokens in zip(texts, encoded, encoded[len(texts) :], strict=False)
    ]


def _reading(
    tokenizer: OwnerTokenizer, text: str, tokens: NDArray[np.int64], prompt: NDArray[np.int64]
) -> Reading:
    pairs = pack(tokens[:-1], tokens[1:])
    prompt_pairs = np.sort(pack(prompt[:-1], prompt[1:]))
    ordinary = tokenizer.is_ordinary(tokens)
    echoed = prompt_pairs.searchsorted(pairs) != prompt_pairs.searchsorted(pairs, "right")
    eligible = ordinary[:-1] & ordinary[1:] & ~echoed
    fresh = np.zeros(len(pairs), bool)
    fresh[:1] = True
    fresh[1 + np.unique(pairs[:-1], return_index=True)[1]] = True
    return Reading(text, tokens, pairs, eligible, eligible & fresh)


def normalised(text: str) -> str:
    # Web pages and word processors turn spaces into no-break ones, which tokenise differently.
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\xa0", " "))
