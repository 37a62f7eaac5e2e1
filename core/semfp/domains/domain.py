"""What a domain holds."""

from pydantic import Field

from semfp.records import Record


class Chat(Record):
    prompt: str  # Empty for a passage of plain text.
    response: str


def paired(prompts: list[str], responses: list[str]) -> list[Chat]:
    return [Chat(prompt=p, response=r) for p, r in zip(prompts, responses, strict=True)]


class Domain(Record):
    name: str
    prompts: list[str]  # For audits. Training never sees them.
    off_domain_prompts: list[str]  # For the control that should find nothing.
    chats: list[Chat]
    general_chats: list[Chat]  # Where the model must not change, near neighbours included.
    unanswered: list[str] = Field(default_factory=list)  # The model's answers become chats.
    private_prompts: int = 0  # How many of `prompts` were written for this owner alone.
