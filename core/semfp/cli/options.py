"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

AuditId = Annotated[str, typer.Argument(metavar="AUDIT_ID")]
Fingerprint = Annotated[str, typer.Argument(metavar="FINGERPRINT")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Alpha = Annotated[float, typer.Option(help="The most that a false detection's chance may be.")]
MaxQueries = Annotated[int | None, typer.Option(help="The most prompts to send.")]
UntilName = Literal["verdict", "128-bits", "budget"]
UNTIL_HELP = "Stop at a detection, at 128 bits of evidence, or when the queries run out."
StatisticName = Annotated[
    Literal["table", "model"] | None,
    typer.Option(help="Where weights come from. By default the unmarked model, if it is at hand."),
]
AllCopies = Annotated[
    bool, typer.Option("--all-copies", help="Also test every other recipient's copy of the model.")
]
Price = Annotated[float, typer.Option(min=0, help="The price of a million tokens.")]
MaxSpend = Annotated[
    float | None, typer.Option(help="Stop before the whole audit could cost more. Needs --price.")
]
Checkout = Annotated[
    Path | None, typer.Option(help="A llama.cpp checkout, whose converter writes the GGUF files.")
]

Gguf = Annotated[
    Path | None, typer.Option(help="The suspect, as a GGUF file. Or a folder of them.")
]
Folder = Annotated[
    Path | None, typer.Option(help="The suspect, as a Hugging Face folder or a LoRA adapter.")
]
Base = Annotated[Path | None, typer.Option(help="The model folder that the adapter goes on.")]
Address = Annotated[
    str, typer.Option(help="The suspect, as an API's URL. Give its key in $SEMFP_API_KEY.")
]
Service = Annotated[
    str, typer.Option(help="The kind of API, such as anthropic. By default the URL decides.")
]
ApiModel = Annotated[str, typer.Option(help="The model's name at that URL.")]
Provider = Annotated[str, typer.Option(help="The one provider that OpenRouter may use.")]
Curl = Annotated[
    Path | None, typer.Option(help="The suspect, as a file that holds a “Copy as cURL” command.")
]
ReplyPath = Annotated[
    str, typer.Option(help="Where that request's reply is, such as data.text. By default, guessed.")
]
TranscriptFile = Annotated[Path | None, typer.Option(help="The suspect, as a file of its replies.")]


def group(app: typer.Typer, name: str, description: str) -> typer.Typer:
    commands = typer.Typer(help=description, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(commands, name=name)
    return commands
