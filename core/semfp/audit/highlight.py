"""A reply's tokens with their colours, for the owner's eyes. Reports never hold these."""

from dataclasses import dataclass
from typing import Literal

from semfp.audit.plan import Claim
from semfp.suspects.interface import Reply
from semfp.watermark.profile import derive_colouring
from semfp.watermark.reading import read_replies
from semfp.workspace import Workspace


@dataclass(frozen=True)
class Piece:
    text: str
    colour: Literal["green", "red", "unscored"]


class Highlighter:
    def __init__(self, workspace: Workspace, claim: Claim) -> None:
        self._tokenizer = workspace.tokenizer(claim.profile)
        seed = workspace.seed_committed_to(claim.commitment)
        self._colouring = derive_colouring(seed, claim.profile)

    def pieces(self, reply: Reply) -> list[Piece]:
        """Together they spell the text that was scored."""
        (reading,) = read_replies(self._tokenizer, [reply.prompt], [reply.text])
        green = self._colouring.is_green(reading.pairs)
        pieces, shown = [], 0
        for pair, (_, end) in enumerate(self._tokenizer.spans(reading.text), -1):
            if end > shown:  # A character of several tokens takes the colour of its first.
                text, shown = reading.text[shown:end], end
                if 0 <= pair < len(green) and reading.eligible[pair]:
                    pieces.append(Piece(text, "green" if green[pair] else "red"))
                else:
                    pieces.append(Piece(text, "unscored"))
        return [*pieces, Piece(reading.text[shown:], "unscored")]
