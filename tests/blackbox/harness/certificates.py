"""Makes certificates with openssl, as an operator would."""

import subprocess

CURVE = ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


def openssl(*arguments):
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


def certify(folder, name, *options, key=CURVE):
    """Writes cert.pem and key.pem in a new folder. The certificate signs itself, unless `options` name a signer."""
    folder.mkdir()
    files = ["-keyout", folder / "key.pem", "-out", folder / "cert.pem"]
    openssl("req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}", "-newkey", *key, *files, *options)


def certify_authorities(folder):
    """Makes `authority`, and `stranger`, which signs nothing. Returns the options to have the first sign a server's."""
    certify(folder / "authority", "authority")
    certify(folder / "stranger", "stranger")
    signer = ["-CA", folder / "authority/cert.pem", "-CAkey", folder / "authority/key.pem"]
    return [*signer, "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
