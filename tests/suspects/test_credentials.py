import base64
import datetime
import ipaddress
import ssl
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from semfp.control import Control
from semfp.errors import InputError, SuspectError
from semfp.suspects.api.connection import Connection
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.suspect import Api
from semfp.workspace import Workspace
from support.fake_api import completion, fake_api
from support.suspects import api, ask

KEY = "test-credential/0123456789"


def test_a_key_is_trimmed_sent_and_struck_from_the_record():
    echo = b'{"choices": [{"message": {"content": "%s"}}]}' % KEY.replace("/", r"\/").encode()
    with fake_api(lambda _: (200, echo)) as (url, requests):
        assert ask(api(url, f" {KEY}\n"))[0].text == "[credential]"
        with pytest.raises(InputError, match="'…' at position 5"):
            api(url, "test…6789")
    assert requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("key", ["none", "conversation"])
def test_a_key_that_is_a_word_does_not_rewrite_replies(key):
    with fake_api(lambda _: completion(f"Une {key}")) as (url, _):
        assert ask(api(url, key))[0].text == f"Une {key}"


def test_a_key_that_was_saved_elsewhere_can_be_replaced(tmp_path):
    workspace = Workspace(tmp_path)
    credentials = Credentials(workspace)
    credentials.remember("http://127.0.0.1:1", {"api_key": KEY})
    (tmp_path / "vault.json").unlink()
    assert credentials.recall("http://127.0.0.1:1") == {}


def test_an_error_does_not_repeat_the_key():
    with (
        fake_api(lambda _: (401, f"Bad key {KEY}")) as (url, _),
        pytest.raises(SuspectError) as raised,
    ):
        ask(api(url, KEY))
    assert "Bad key [credential]" in str(raised.value)
    assert "Check the API key" in str(raised.value)


@pytest.mark.parametrize("service", ["openai", "anthropic", "azure"])
def test_a_redirect_is_not_followed(service):
    with fake_api(lambda _: completion("Oui")) as (elsewhere, requests):
        redirect = (307, {}, [("Location", f"{elsewhere}/chat/completions")])
        with fake_api(lambda _: redirect) as (url, _), pytest.raises(SuspectError, match="final"):
            ask(api(url, KEY, service=service))
    assert requests == []


def test_a_key_that_works_lives_in_the_keyring_for_its_origin_alone(real_keyring, tmp_path):
    credentials = Credentials(Workspace(tmp_path))

    def respond(request):
        return (
            (401, {}) if "wrong" in request.headers.get("Authorization", "") else completion("Oui")
        )

    def sent(url, requests, key=None):
        ask(Api(Connection.to_service(url), key, credentials=credentials))
        return requests[-1].headers["Authorization"]

    def entries():
        return list(real_keyring.get_preferred_collection().get_all_items())

    with fake_api(respond) as first, fake_api(respond) as second:
        sent(*first, "an older key".replace(" ", "-") * 100)
        sent(*first, KEY)
        with pytest.raises(SuspectError):
            sent(*first, "wrong")
        assert (sent(*first), sent(*second)) == (f"Bearer {KEY}", None)
        assert len(entries()) == 1
        assert credentials.forget(first[0])
        assert (sent(*first), entries()) == (None, [])
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_a_proxy_is_used(monkeypatch):
    with fake_api(None) as (url, direct), fake_api(lambda _: completion("Oui")) as (proxy, proxied):
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.removesuffix("/v1"))
        assert ask(api(url))[0].text == "Oui"
    assert (direct, proxied[-1].path) == ([], f"{url}/chat/completions")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's store is not a file")
def test_the_systems_certificate_store_decides(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, hour = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(hours=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (path := tmp_path / "server.pem").write_bytes(certificate.public_bytes(pem) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(path)
    with fake_api(lambda _: completion("Oui"), tls=tls) as (url, _):
        with pytest.raises(SuspectError, match="system's store"):
            ask(api(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        (reply,), record = ask(api(url)), api(url).describe(Control())
    assert reply.text == "Oui"
    assert reply.certificate_sha256 == certificate.fingerprint(hashes.SHA256()).hex()
    assert x509.load_der_x509_certificate(base64.b64decode(record.certificate)) == certificate
