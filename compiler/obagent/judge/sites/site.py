"""The host and port that a URL leads to. Where programs could disagree on that, there is none."""

import re
from typing import Self
from unicodedata import category, normalize, ucd_3_2_0

from msgspec import Struct

DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
MAX_HOST = 253
AUTHORITY = r"(\[[^\]]*\]|[^:]*)(?::([0-9]{0,5}))?"


class Site(Struct, frozen=True):
    host: str  # Lower-case ASCII with no final dot. An IPv6 address has no brackets.
    port: int

    @classmethod
    def of(cls, url: str) -> Self | None:
        start = re.match(r"([A-Za-z]+)://([^/?#]*)", url)
        if not start or not (default := DEFAULT_PORTS.get(start[1].lower())):
            return None
        authority = re.fullmatch(AUTHORITY, start[2])
        return cls.at(authority[1], int(authority[2] or default)) if authority else None

    @classmethod
    def at(cls, host: str, port: int) -> Self | None:
        """For a proxy, which should then connect to `site.host` and not to what it was given."""
        name = canonical_host(host)
        return cls(name, port) if name and 0 < port < 65536 else None

    @property
    def gist(self) -> str:
        return self.host

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == 443 else f"{host}:{self.port}"


def canonical_host(host: str) -> str | None:
    if len(host) > MAX_HOST + 1:
        return None
    if ":" in host:
        return _ipv6(host[1:-1] if host[0] + host[-1] == "[]" else host)
    labels = [_label(label) for label in re.sub("[。．｡]", ".", host).removesuffix(".").split(".")]
    if not all(labels):
        return None
    if re.fullmatch("[0-9]+|0x[0-9a-f]*", labels[-1]):
        return _ipv4(host.lower())
    name = ".".join(labels)
    return name if len(name) <= MAX_HOST else None


def is_address(host: str) -> bool:
    return ":" in host or host.rpartition(".")[2].isdigit()


def _label(label: str) -> str:
    """Return it in ASCII, or nothing."""
    try:
        label = label.lower() if label.isascii() else _international(label)
        if label.startswith("xn--"):
            # Some parsers decode `xn--example-` to `example`.
            decoded = label[4:].encode().decode("punycode")
            if decoded.isascii() or decoded.encode("punycode").decode() != label[4:]:
                return ""
    except UnicodeError:
        return ""
    return label if re.fullmatch("[a-z0-9_-]{1,63}", label) else ""


def _international(label: str) -> str:
    """Python has the IDNA of 2003. Take only the letters on which later versions agree with it."""
    from encodings import idna

    known = all(
        category(c)[0] in "LMN" and ucd_3_2_0.category(c) != "Cn" for c in label if c != "-"
    )
    today = normalize("NFKC", "".join(map(str.lower, normalize("NFKC", label))))
    agreed = known and idna.nameprep(label) == today == normalize("NFKC", today.casefold())
    return idna.ToASCII(label).decode() if agreed else ""


def _ipv4(host: str) -> str | None:
    """One to four numbers, each decimal, octal or hexadecimal. The last fills the bytes left."""
    parts = host.split(".")
    if len(parts) > 4 or not all(re.fullmatch("0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*", p) for p in parts):
        return None
    *first, last = (int(p, 16 if "x" in p else 8 if p[0] == "0" else 10) for p in parts)
    try:
        return ".".join(map(str, bytes(first) + last.to_bytes(4 - len(first))))
    except (ValueError, OverflowError):
        return None


def _ipv6(host: str) -> str | None:
    from ipaddress import IPv6Address

    try:
        address = IPv6Address(host)
    except ValueError:
        return None
    # `::ffff:127.0.0.1` connects to 127.0.0.1.
    return None if address.scope_id else str(address.ipv4_mapped or address)
