"""The rules that every HTTP client follows: no proxy for this machine, and trust in the system's certificates."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from memorybot.errors import MemorybotError

Client = TypeVar("Client")
Error = TypeVar("Error", bound=MemorybotError)

_PROXY_KINDS = ("http", "https", "all")
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


def is_this_machine(host: str) -> bool:
    if address := _ip_address(host):
        return address.is_loopback or address.is_unspecified
    name = host.lower().removesuffix(".")
    return name in ("localhost", socket.gethostname().lower()) or name.endswith(".localhost")


def is_private(host: str) -> bool:
    """Whether a host is this machine, or an IP address that the internet does not route. No name is looked up."""
    address = _ip_address(host)
    return is_this_machine(host) or bool(address and not address.is_global)


def make_client(make: Callable[..., Client], url: str, kind: type[MemorybotError], **options: Any) -> Client:
    """Make a client of httpx or httpx2 for a server. Raises `kind` for settings that cannot be used."""
    parts = urlsplit(url)
    is_here = is_this_machine(parts.hostname or "")
    if not is_here:
        check_proxies(kind)
    if "verify" not in options and (parts.scheme == "https" or not is_here):
        options["verify"] = ssl_context(kind)
    try:
        return make(trust_env=not is_here, **options)
    except Exception as error:  # neither quoted nor chained: a proxy's address may hold a password
        raise _unusable(kind, type(error).__name__, "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY.") from None


def ssl_context(kind: type[MemorybotError]) -> ssl.SSLContext:
    """Trust SSL_CERT_FILE or SSL_CERT_DIR, or else the system's certificates. httpx and requests bring their own."""
    import httpx2

    try:
        return httpx2.create_ssl_context()
    except OSError:
        raise _unusable(kind, "no certificates could be read", "Correct SSL_CERT_FILE, or remove it.") from None


def certificate_file() -> str:
    """SSL_CERT_FILE or the system's bundle, for a library that takes only a file. Empty if there is none."""
    paths = ssl.get_default_verify_paths()
    debian = Path(paths.capath, "ca-certificates.crt") if paths.capath else None
    return paths.cafile or (str(debian) if debian and debian.is_file() else "")


def check_proxies(kind: type[MemorybotError]) -> None:
    """Raise `kind` for a proxy of a sort that the clients cannot use."""
    respell_socks()
    proxies = getproxies()
    for name in _PROXY_KINDS if proxies.get("no") != "*" else ():
        scheme, has_scheme, _ = proxies.get(name, "").partition("://")
        if has_scheme and scheme.lower() not in _PROXY_SCHEMES:
            hint = "Give an http://, https:// or socks5:// address."
            raise _unusable(kind, f"{name.upper()}_PROXY starts with {scheme}://", hint)


def respell_socks() -> None:
    """Change `socks://`, which GNOME exports and no library takes, to SOCKS5 in this process's environment."""
    for name, value in os.environ.copy().items():
        if name.lower().endswith("_proxy") and value.lower().startswith("socks://"):
            os.environ[name] = f"socks5h://{value.partition('://')[2]}"


def exempt_this_machine(settings: Iterable[str]) -> None:
    """Add this machine to NO_PROXY, also as the settings spell it, for a library that makes its own client."""
    respell_socks()
    proxies = getproxies()
    if not proxies.keys() & set(_PROXY_KINDS) or proxies.get("no") == "*":
        return
    hosts = [*proxies.get("no", "").split(","), "localhost", "127.0.0.1", "::1"]
    hosts += filter(is_this_machine, map(_host, settings))
    # Once any such variable is set, Python no longer reads the proxies of macOS or Windows.
    os.environ.update({f"{name}_proxy": proxies[name] for name in _PROXY_KINDS if name in proxies})
    os.environ["no_proxy"] = ",".join(dict.fromkeys(filter(None, hosts)))


def proxy_variable(url: str) -> str:
    """The name of the variable whose proxy a request to this address takes. Empty if it goes directly."""
    name = next((name for name in (urlsplit(url).scheme, "all") if name in getproxies()), "")
    return f"{name.upper()}_PROXY" if name and not goes_directly(url) else ""


def goes_directly(url: str) -> bool:
    """Whether an address is on this machine, or exempt from the proxies."""
    return is_this_machine(_host(url)) or bool(proxy_bypass(urlsplit(url).netloc.rpartition("@")[2]))


def uses_socks() -> bool:
    return any(proxy.lower().startswith("socks") for name, proxy in getproxies().items() if name != "no")


def connection_error(
    error: BaseException, url: str, kind: type[Error], authority_variable: str = "SSL_CERT_FILE"
) -> Error | None:
    """The error for a failed connection, if a certificate is its cause or a proxy may be."""
    host = _host(url)
    if reason := certificate_failure(error):
        hint = f"If you trust its authority, add that to the system's, or set {authority_variable} to its file."
        return kind(f"{host}'s certificate is not trusted ({reason}).", hint)
    if variable := proxy_variable(url):
        hint = f"Check the address and {variable}, or name the host in NO_PROXY."
        return kind(f"The connection to {host} through the proxy failed.", hint)
    return None


def certificate_failure(error: BaseException) -> str:
    """Why a certificate was refused, if that is what led to the error."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        wrapped = (one for one in cause.args if isinstance(one, BaseException))  # as urllib3 passes them on
        cause = cause.__cause__ or cause.__context__ or next(wrapped, None)
    return str(getattr(cause, "verify_message", cause)).rstrip(".") if cause else ""


def _unusable(kind: type[Error], cause: str, hint: str) -> Error:
    return kind(f"The proxy or certificate settings cannot be used ({cause}).", hint)


def _host(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Parse a host as the resolver does, which also takes a form such as 127.1."""
    with suppress(OSError, ValueError):
        return ipaddress.IPv4Address(socket.inet_aton(host))
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return address.ipv4_mapped or address
    return None
