"""RoleHub's digests are made in JavaScript. These functions give the same bytes."""

from hashlib import sha256
from unicodedata import combining, normalize

import msgspec

# What JavaScript's `trim` removes and its `\s` matches.
WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_ICU_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
_RANKS = {ord(character): rank for rank, character in enumerate(_ICU_ORDER)}


def canonical_json(value: object) -> bytes:
    # The keys of RoleHub's documents sort the same by code point as they do in ICU.
    return msgspec.json.format(msgspec.json.encode(value, order="sorted"), indent=2) + b"\n"


def digest_of(value: object) -> str:
    return sha256(canonical_json(value)).hexdigest()


def collation_key(name: str) -> tuple[str, ...]:
    """Sort as `localeCompare('en')` does: exactly for ASCII, and closely for other letters."""
    accented = letters = normalize("NFD", name).lower()
    if not name.isascii():
        letters = "".join(character for character in accented if not combining(character))
    return letters.translate(_RANKS), accented.translate(_RANKS), name.swapcase()


def depth_first_key(path: str) -> list[tuple[str, ...]]:
    return [collation_key(name) for name in path.split("/")]
