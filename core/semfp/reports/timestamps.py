"""RFC 3161 timestamps: asking the authority that the user chose, and checking its tokens."""

import asyncio
import base64
import ssl
from collections.abc import Sequence
from datetime import UTC

import httpx
import truststore
from asn1crypto import cms, tsp, x509
from pyhanko.sign.timestamps import TimeStamper, TimestampRequestError
from pyhanko.sign.validation.generic_cms import validate_tst_signed_data
from pyhanko_certvalidator import ValidationContext

from semfp.errors import InputError, SemfpError
from semfp.reports.certificates import name_of
from semfp.reports.verified import Party, Stamp
from semfp.suspects.api.http import explain_silence, fetch_bytes
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.preferences import Preferences
from semfp.workspace.register import Entry, Register

_TIMEOUT_S = 30


class Authority(TimeStamper):
    """It is sent one hash, and nothing else."""

    def __init__(self, url: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._url = httpx.URL(url)

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> cms.ContentInfo:
        host = self._url.netloc.decode()
        try:
            token = await super().async_timestamp(message_digest, md_algorithm)
            await _checked(token, message_digest, ())
        except (httpx.HTTPError, TimeoutError) as error:
            raise SemfpError(f"There is no timestamp. {explain_silence(error, host)}") from error
        except (TimestampRequestError, ValueError, TypeError) as error:
            raise SemfpError(f"{host} gave no valid timestamp: {error!s:.200}.") from error
        return token

    async def async_request_tsa_response(self, req: tsp.TimeStampReq) -> tsp.TimeStampResp:
        headers = {"content-type": "application/timestamp-query"}
        request = httpx.Request("POST", self._url, content=req.dump(), headers=headers)
        certificates = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        async with (
            asyncio.timeout(_TIMEOUT_S),
            httpx.AsyncClient(verify=certificates, timeout=None) as client,
        ):
            response, content, _ = await fetch_bytes(client, request)
        if response.status_code != 200:
            raise ValueError(f"it answered HTTP {response.status_code}")
        return tsp.TimeStampResp.load(content)


def stamp_commitment(workspace: Workspace, fingerprint: Fingerprint) -> Entry:
    """The commitment itself stands as the SHA-256 imprint."""
    url = Preferences.of(workspace).timestamp_authority
    if not url:
        raise InputError(
            "No timestamp authority is set. Choose one under Settings, or with `semfp settings`."
        )
    workspace.checked_seed(fingerprint)
    commitment = bytes.fromhex(fingerprint.commitment)
    token = asyncio.run(Authority(url).async_timestamp(commitment, "sha256")).dump()
    facts = read_stamp(token, commitment).facts()
    return Register(workspace).note(
        fingerprint, "stamped", facts, token=base64.b64encode(token).decode()
    )


def read_stamp(token: bytes, digest: bytes, trusted: Sequence[x509.Certificate] = ()) -> Stamp:
    """Raises `ValueError` unless the token is intact and is for `digest`."""
    return asyncio.run(_checked(cms.ContentInfo.load(token), digest, trusted))


async def _checked(
    token: cms.ContentInfo, digest: bytes, trusted: Sequence[x509.Certificate]
) -> Stamp:
    signed = token["content"]
    moment = signed["encap_content_info"]["content"].parsed["gen_time"].native
    # At its own time, since evidence is read long after an authority's certificate has expired.
    context = ValidationContext(trust_roots=list(trusted), moment=moment)
    status = await validate_tst_signed_data(signed, context, lambda _: digest)
    if not (status["intact"] and status["valid"]):
        raise ValueError("a timestamp is damaged, or is for something else")
    certificate = status["signing_cert"]
    is_trusted = status["trust_problem_indic"] is None and status["validation_path"] is not None
    authority = Party(name_of(certificate.dump()), certificate.sha256.hex(), is_trusted)
    return Stamp(moment.astimezone(UTC), authority, digest.hex(), token.dump())
