"""Throwaway certificates for mutual TLS."""

import subprocess
from pathlib import Path

import grpc


def _issue(directory: Path, name: str, *flags: str) -> None:
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", f"/CN={name}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.crt", *flags]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)


def create(directory: Path) -> None:
    """Writes the three files that a function expects, and a client's certificate from the same CA."""
    leaf = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=critical,CA:FALSE"]
    _issue(directory, "ca")
    _issue(directory, "tls", *leaf, "-addext", "subjectAltName=IP:127.0.0.1")
    _issue(directory, "client", *leaf)


def client_credentials(directory: Path) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(*((directory / name).read_bytes() for name in ["ca.crt", "client.key", "client.crt"]))
