"""What the collections have in common."""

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
