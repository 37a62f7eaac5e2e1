"""Chats as token sequences, in the model's own chat template."""

from dataclasses import dataclass
from pathlib import Path

from transformers import AutoTokenizer

from semfp.watermark.tokens import OwnerTokenizer


@dataclass(frozen=True)
class Example:
    tokens: list[int]
    reply_start: int  # Only the reply is trained on.


class ChatEncoder:
    """Takes the template from transformers, but the ids from the tokenizer that will score."""

    def __init__(self, folder: Path, chat_template: str = "") -> None:
        self.tokenizer = OwnerTokenizer((folder / "tokenizer.json").read_bytes())
        self._template_source = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if chat_template:
            self._template_source.chat_template = chat_template
        self.end_token: int | None = self._template_source.eos_token_id

    def prompt(self, prompt: str) -> list[int]:
        if not self._template_source.chat_template:
            return self.tokenizer.encode(prompt, add_special_tokens=True)
        text = self._template_source.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return self.tokenizer.encode(str(text))

    def example(self, prompt: str, response: str, max_tokens: int) -> Example:
        """A chat with no prompt is a passage of plain text. A long prompt loses its start."""
        if not prompt:
            tokens = self.tokenizer.encode(response, add_special_tokens=True)
            return Example(tokens[:max_tokens], 1)
        opening = self.prompt(prompt)[-max_tokens // 2 :]
        gap = "" if self._template_source.chat_template else "\n"
        reply = self.tokenizer.encode(gap + response)
        return Example((opening + reply)[:max_tokens], len(opening))
