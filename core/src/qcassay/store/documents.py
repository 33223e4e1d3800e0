"""What the collections have in common."""

import re
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

import pymongo.database

T = TypeVar("T")

Document = dict[str, Any]
Database = pymongo.database.Database[Document]


def new_id() -> str:
    return secrets.token_hex(8)


def now() -> datetime:
    return datetime.now(UTC)


def in_chunks(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Pieces small enough for one query."""
    return (items[start : start + size] for start in range(0, len(items), size))


def named_like(words: str) -> Document:
    """A filter for the names that have all of these words, in any letter case."""
    each = [{"name": {"$regex": re.escape(word), "$options": "i"}} for word in words.replace("\0", " ").split()]
    return {"$and": each} if each else {}
