"""What verification found. It imports little, so that the command starts quickly."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from semfp.files import prepare_output, write_atomically


@dataclass(frozen=True)
class Party:
    name: str  # What its certificate claims.
    sha256: str
    is_trusted: bool


@dataclass(frozen=True)
class Stamp:
    time: datetime
    authority: Party
    digest: str
    token: bytes

    def facts(self) -> dict[str, str]:
        return {
            "Time": self.time.isoformat(timespec="seconds"),
            "Authority": self.authority.name,
            "Authority's certificate": self.authority.sha256,
        }

    def describe(self) -> str:
        trust = "which you trust" if self.authority.is_trusted else "which you have not confirmed"
        return f"{self.time:%Y-%m-%d %H:%M:%S} UTC by “{self.authority.name}”, {trust}"


@dataclass(frozen=True)
class Verified:
    """The report is as its signer left it. Whether that is the right person is another matter."""

    signer: Party
    signed: Stamp | None
    commitments: list[Stamp]
    verdict: str
    log10_p: float
    finding: list[str]
    recomputed: list[str]  # Empty without a disclosure.

    @property
    def headline(self) -> str:
        if self.signer.is_trusted:
            return "The report is intact, and its signer is one that you trust."
        return "The report is intact, but its signer is NOT CONFIRMED."

    def describe(self) -> list[str]:
        doubt = (
            " Anyone can sign a file under any name, so confirm that number with the author."
            * (not self.signer.is_trusted)
        )
        return [
            self.headline,
            f"Signed as “{self.signer.name}”, with the certificate whose SHA-256 is "
            f"{self.signer.sha256}.{doubt}",
            f"The signature was timestamped at {self.signed.describe()}."
            if self.signed
            else "The signature has no timestamp.",
            *(
                f"The commitment {each.digest[:16]}… was timestamped at {each.describe()}."
                for each in self.commitments
            ),
            *self.finding,
            *(self.recomputed or ["The scores were not recomputed, which takes a disclosure."]),
        ]

    def save_timestamps(self, folder: Path) -> list[str]:
        """Returns a command for each that checks it without semfp."""
        named = {f"commitment-{n}": each for n, each in enumerate(self.commitments, 1)}
        commands = []
        for name, stamp in (named | ({"signature": self.signed} if self.signed else {})).items():
            write_atomically(prepare_output(folder / f"{name}.tst", overwrite=True), stamp.token)
            commands.append(
                f"openssl ts -verify -token_in -in {name}.tst -digest {stamp.digest} "
                "-CAfile AUTHORITY.pem"
            )
        return commands
