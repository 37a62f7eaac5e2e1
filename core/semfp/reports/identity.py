"""Who signs the workspace's reports: an identity that semfp creates, or the organisation's."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pydantic import Field

from semfp.errors import InputError, PassphraseError
from semfp.files import prepare_output, read_at_most, write_atomically
from semfp.keys.secret_store import SecretReference
from semfp.records import Record, Sha256
from semfp.reports.certificates import MAX_CERTIFICATE_BYTES, name_of
from semfp.workspace import Workspace

_SETTING = "signing identity"
_DEFAULT_NAME = "semfp report signer"
_VALID_YEARS = 30


class Identity(Record):
    pkcs12_hex: str = Field(repr=False)  # Not encrypted, so never written as it is.
    name: str
    certificates: list[Sha256]  # The signer's, and then those of its issuers.
    certificate_pem: str

    @property
    def certificate_sha256(self) -> str:
        return self.certificates[0]

    def describe(self) -> str:
        return (
            f"Reports are signed by “{self.name}”. Certificate SHA-256: {self.certificate_sha256}"
        )


class _StoredIdentity(Record):
    # Some keyrings cannot hold a whole RSA key, so they hold the password of this PKCS#12 file.
    pkcs12_hex: str
    password: SecretReference


def current_identity(workspace: Workspace) -> Identity | None:
    stored = workspace.setting(_SETTING)
    return _opened(workspace, stored) if stored else None


def signing_identity(workspace: Workspace) -> Identity:
    """If there is none yet, one is created."""
    stored = workspace.ensure_setting(_SETTING, lambda: _locked(workspace, _created(_DEFAULT_NAME)))
    return _opened(workspace, stored)


def save_certificate(workspace: Workspace, out: Path, *, overwrite: bool = False) -> Identity:
    out, identity = prepare_output(out, overwrite=overwrite), signing_identity(workspace)
    write_atomically(out, identity.certificate_pem.encode())
    return identity


def create_identity(workspace: Workspace, name: str) -> Identity:
    if not 1 <= len(name.strip().encode()) <= 64:
        raise InputError("A signer's name has 1 to 64 characters, or fewer with accents.")
    return use_identity(workspace, _created(name.strip()))


def import_identity(workspace: Workspace, path: Path, password: str) -> Identity:
    try:
        key, certificate, issuers = pkcs12.load_key_and_certificates(
            read_at_most(path, MAX_CERTIFICATE_BYTES), password.encode() or None
        )
    except ValueError:
        raise PassphraseError(
            f"{path.name} is not a PKCS#12 file, or that is not its password."
        ) from None
    if not certificate or not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InputError(f"{path.name} must hold a certificate and its RSA or ECDSA private key.")
    _require_fit_to_sign(certificate)
    return use_identity(workspace, _identity(key, certificate, issuers))


def use_identity(workspace: Workspace, identity: Identity) -> Identity:
    """Reports that were signed with an earlier one stay valid."""
    workspace.put_setting(_SETTING, _locked(workspace, identity))
    return identity


def require_unexpired(identity: Identity) -> None:
    _require_fit_to_sign(x509.load_pem_x509_certificate(identity.certificate_pem.encode()))


def _require_fit_to_sign(certificate: x509.Certificate) -> None:
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if not start <= datetime.now(UTC) <= end:
        raise InputError(f"The signer's certificate is valid only from {start:%F} to {end:%F}.")
    for usage in (e.value for e in certificate.extensions if isinstance(e.value, x509.KeyUsage)):
        if not (usage.digital_signature or usage.content_commitment):
            raise InputError("The certificate does not allow its key to sign documents.")


def _identity(
    key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey,
    certificate: x509.Certificate,
    issuers: list[x509.Certificate],
) -> Identity:
    plain = serialization.NoEncryption()
    return Identity(
        pkcs12_hex=pkcs12.serialize_key_and_certificates(
            None, key, certificate, issuers, plain
        ).hex(),
        name=name_of(certificate.public_bytes(serialization.Encoding.DER)),
        certificates=[each.fingerprint(hashes.SHA256()).hex() for each in (certificate, *issuers)],
        certificate_pem=certificate.public_bytes(serialization.Encoding.PEM).decode(),
    )


def _locked(workspace: Workspace, identity: Identity) -> str:
    reference = workspace.secrets.create()
    key, certificate, issuers = pkcs12.load_key_and_certificates(
        bytes.fromhex(identity.pkcs12_hex), None
    )
    assert isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    encryption = serialization.BestAvailableEncryption(_password(workspace, reference))
    container = pkcs12.serialize_key_and_certificates(None, key, certificate, issuers, encryption)
    return _StoredIdentity(pkcs12_hex=container.hex(), password=reference).stored()


def _opened(workspace: Workspace, setting: str) -> Identity:
    stored = _StoredIdentity.parse(setting)
    key, certificate, issuers = pkcs12.load_key_and_certificates(
        bytes.fromhex(stored.pkcs12_hex), _password(workspace, stored.password)
    )
    assert isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    assert certificate
    return _identity(key, certificate, issuers)


def _password(workspace: Workspace, reference: SecretReference) -> bytes:
    return workspace.secrets.read(reference).hex().encode()


def _created(signer: str) -> Identity:
    key = rsa.generate_private_key(65537, 3072)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, signer)])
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
    return _identity(key, certificate, [])
