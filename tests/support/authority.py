"""A certificate authority and an RFC 3161 service on loopback, both run by OpenSSL."""

import subprocess
from contextlib import contextmanager

from support.fake_api import fake_api
from support.programs import require

_SETTINGS = """[tsa]
default_tsa = own
[own]
serial = serial
signer_digest = sha256
digests = sha256
default_policy = 1.2.3.4
ess_cert_id_alg = sha256
"""


class Authority:
    def __init__(self, folder):
        require("openssl")
        folder.mkdir(exist_ok=True)
        self._folder, self.root = folder, folder / "root.pem"
        self._certify("root", "Test Root", "keyUsage=keyCertSign")
        self._certify("stamper", "Test Timestamps", "extendedKeyUsage=critical,timeStamping")
        (folder / "tsa.cnf").write_text(_SETTINGS)

    def issue(self, name, password, usage="digitalSignature"):
        """An organisation's PKCS#12 file."""
        self._certify("signer", name, f"keyUsage={usage}")
        parts = ["-in", "signer.pem", "-inkey", "signer.key", "-certfile", "root.pem"]
        secret = ["-passout", "stdin"]
        self._run(
            "pkcs12", "-export", *parts, *secret, "-out", "signer.p12", stdin=password.encode()
        )
        return self._folder / "signer.p12"

    @contextmanager
    def serving(self):
        def respond(request):
            (self._folder / "query").write_bytes(request.content)
            signer = ["-signer", "stamper.pem", "-inkey", "stamper.key"]
            return 200, self._run(
                "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", *signer
            )

        with fake_api(respond) as served:
            yield served

    def _certify(self, file, name, extension):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        issuer = ["-CA", "root.pem", "-CAkey", "root.key", "-addext", "basicConstraints=CA:FALSE"]
        out = ["-keyout", f"{file}.key", "-out", f"{file}.pem"]
        terms = ["-subj", f"/CN={name}", "-addext", extension, *issuer * (file != "root")]
        self._run("req", "-x509", *key, *terms, *out)

    def _run(self, *arguments, stdin=b""):
        command = ["openssl", *arguments]
        done = subprocess.run(command, cwd=self._folder, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout
