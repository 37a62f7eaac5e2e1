"""Chats as token sequences, in the model's own chat template."""

from dataclasses import dataclass

from transformers import PreTrainedTokenizerBase

from semfp.domains import Chat
from semfp.watermark.tokens import OwnerTokenizer


@dataclass(frozen=True)
class Example:
    tokens: list[int]
    reply_start: int  # Only the reply is trained on.

    @property
    def previous_tokens(self) -> list[int]:
        """The token before each of the reply's, and before its end."""
        return self.tokens[self.reply_start - 1 :]


class ChatEncoder:
    """Takes the template from transformers, but the ids from the tokenizer that will score."""

    def __init__(self, template_source: PreTrainedTokenizerBase, tokenizer: OwnerTokenizer) -> None:
        self._template_source = template_source
        self._tokenizer = tokenizer
        self.end_token: int | None = template_source.eos_token_id

    def prompt(self, prompt: str) -> list[int]:
        if not self._template_source.chat_template:
            return self._tokenizer.encode(prompt + "\n", add_special_tokens=True)
        text = self._template_source.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return self._tokenizer.encode(str(text))

    def example(self, chat: Chat) -> Example:
        prompt = self.prompt(chat.prompt)
        return Example(prompt + self._tokenizer.encode(chat.response), len(prompt))
