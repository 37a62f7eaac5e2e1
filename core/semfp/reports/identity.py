"""The workspace's RSA signing key, under a secret in the keyring, and its certificate."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from semfp.keys.secret_store import SecretReference
from semfp.records import Record, Sha256
from semfp.workspace import Workspace

_SETTING = "signing identity"
_VALID_YEARS = 30


class _StoredIdentity(Record):
    # Some keyrings cannot hold a whole RSA key, so they hold the password of this PKCS#12 file.
    pkcs12_hex: str
    password: SecretReference
    certificate_sha256: Sha256


@dataclass(frozen=True, repr=False)
class Identity:
    pkcs12: bytes
    password: bytes
    certificate_sha256: str


def signing_identity(workspace: Workspace) -> Identity:
    """Created when the first report is written."""
    stored = _StoredIdentity.parse(workspace.ensure_setting(_SETTING, lambda: _create(workspace)))
    password = _password(workspace, stored.password)
    return Identity(bytes.fromhex(stored.pkcs12_hex), password, stored.certificate_sha256)


def _password(workspace: Workspace, reference: SecretReference) -> bytes:
    return workspace.secrets.read(reference).hex().encode()


def _create(workspace: Workspace) -> str:
    reference = workspace.secrets.create()
    key = rsa.generate_private_key(65537, 3072)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "semfp report signer")])
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    today = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(today - timedelta(days=1))  # A reader's clock may be behind.
        .not_valid_after(today + timedelta(days=365 * _VALID_YEARS))
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )
    encryption = serialization.BestAvailableEncryption(_password(workspace, reference))
    container = pkcs12.serialize_key_and_certificates(None, key, certificate, None, encryption)
    return _StoredIdentity(
        pkcs12_hex=container.hex(),
        password=reference,
        certificate_sha256=certificate.fingerprint(hashes.SHA256()).hex(),
    ).stored()
