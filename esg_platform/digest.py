"""Fingerprints that decide what has to be computed again."""

import hashlib
from functools import cache

from esg_platform.project import PACKAGE, shipped


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def seed_of(*identity: object) -> int:
    return int(digest(*identity)[:7], 16)


@cache
def code_digest() -> str:
    """Changes with any upgrade or edit, so that no table outlives the code that made it."""
    files = sorted({*PACKAGE.rglob("*.py"), *shipped("sql").rglob("*.sql")})
    return digest(*(file.read_bytes() for file in files))
