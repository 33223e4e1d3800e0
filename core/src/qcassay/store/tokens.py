"""Revocable tokens. They are 256 random bits, so one plain hash keeps them safe."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from qcassay.core.errors import NotFoundError
from qcassay.core.status import NewToken, TokenInfo
from qcassay.store.documents import Database, Document, new_id, now


class Tokens:
    def __init__(self, database: Database) -> None:
        self._tokens = database.tokens

    def prepare(self) -> None:
        self._tokens.create_index("hash", unique=True)
        self._tokens.create_index("expires", expireAfterSeconds=0)

    def create(
        self,
        name: str,
        roles: Sequence[str],
        lifetime: timedelta | None = None,
        user: str | None = None,
        session: bool = False,
    ) -> NewToken:
        """With no `user`, the token's name is its user's, so that it never gains another's rights unasked."""
        token, expires = f"qca_{secrets.token_hex(32)}", now() + lifetime if lifetime else None
        info = TokenInfo(
            id=new_id(),
            name=name,
            user=user or name,
            roles=list(roles),
            created=now(),
            expires=expires,
            session=session,
        )
        self._tokens.insert_one({"_id": info.id, "hash": _hash(token), **info.model_dump(exclude={"id"})})
        return NewToken(token=token, **info.model_dump())

    def verify(self, token: str) -> TokenInfo | None:
        found = self._tokens.find_one({"hash": _hash(token), "expires": {"$not": {"$lte": now()}}})
        return _info(found) if found else None

    def all(self) -> list[TokenInfo]:
        return [_info(token) for token in self._tokens.find(sort=[("created", 1)])]

    def revoke(self, token_id: str) -> None:
        if not self._tokens.delete_one({"_id": token_id}).deleted_count:
            raise NotFoundError(f"there is no token {token_id!r}")


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _info(token: Document) -> TokenInfo:
    return TokenInfo.model_validate(token | {"id": token["_id"]})
