"""A loopback proxy that speaks HTTP and SOCKS5, and a certificate authority of the tests' own."""

import ipaddress
import os
import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_CERTIFICATE_VARIABLES = "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"


def clear_network_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")] + _CERTIFICATE_VARIABLES.split():
        monkeypatch.delenv(name, raising=False)


class Authority:
    """An authority in `path`, and its certificate for some hosts. With `is_old`, it is as Elasticsearch made them."""

    def __init__(self, folder, *hosts, is_old=False):
        key, own_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        usage = [] if is_old else [x509.KeyUsage(*[False] * 5, True, True, False, False)]
        identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), *map(x509.DNSName, hosts)]
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
        self.path, chain = folder / "authority.crt", folder / "server.pem"
        self.path.write_bytes(_certificate("CA", key, key, x509.BasicConstraints(True, None), identifier, *usage))
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        own = _certificate("server", own_key, key, x509.SubjectAlternativeName(names), issuer)
        chain.write_bytes(own_key.private_bytes(*form) + own)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(chain)

    def install(self, monkeypatch):
        """Put it where OpenSSL says that the system's certificates are, with no variable set."""
        paths = ssl.get_default_verify_paths()._replace(cafile=str(self.path), openssl_cafile=str(self.path))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)


def _certificate(name, key, signer, *extensions):
    now, issuer, subject = datetime.now(UTC), *(x509.Name.from_rfc4514_string(f"CN={one}") for one in ("CA", name))
    times = now - timedelta(1), now + timedelta(1)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *times)
    for extension in extensions:
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class Proxy(socketserver.ThreadingTCPServer):
    """Passes every connection to one loopback port, `target`, and records in `asked` which host was wanted.

    With a TLS `context` it decrypts on the way, so that a plain server can stand for one with a certificate. A client
    may then also connect to it as to that server.
    """

    daemon_threads = True

    def __init__(self, target=None, context=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.context, self.asked = target, context, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError, IndexError):
            client, start = self.request, b""
            if self._next_byte() == b"\5":
                self._socks()
            elif self._next_byte() != b"\x16":
                start = self._http()
            if not start and self._next_byte() == b"\x16":
                client = self.server.context.wrap_socket(client, server_side=True)
            with client, socket.create_connection(("127.0.0.1", self.server.target)) as server:
                server.sendall(start)
                while data := (ready := select.select([client, server], [], [])[0][0]).recv(65_536):
                    (server if ready is client else client).sendall(data)

    def _next_byte(self):
        return self.request.recv(1, socket.MSG_PEEK)

    def _socks(self):
        self.request.recv(257)
        self.request.sendall(b"\5\0")
        command = self.request.recv(262)
        is_name = command[3] == 3
        self.server.asked.append(command[5:-2].decode() if is_name else str(ipaddress.ip_address(command[4:-2])))
        self.request.sendall(b"\5\0\0\1" + bytes(6))

    def _http(self):
        """Return what is to be passed on of the first request."""
        method, address, rest = self.request.recv(65_536).split(b" ", 2)
        parts = urlsplit(b"//" + address if method == b"CONNECT" else address)
        self.server.asked.append(parts.hostname.decode())
        if method != b"CONNECT":
            return b" ".join([method, parts.path, rest])
        self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return b""
