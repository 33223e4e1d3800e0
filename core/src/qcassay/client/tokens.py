"""Tokens. Each call needs the role `admin`."""

from collections.abc import Sequence
from urllib.parse import quote

from qcassay.client.connection import Connection
from qcassay.core.status import NewToken, TokenInfo


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def create(self, name: str, roles: Sequence[str], days: float | None = None, user: str | None = None) -> NewToken:
        """With no `user`, the token's name is its user's."""
        body = {"name": name, "roles": list(roles), "days": days, "user": user}
        return NewToken(**self._connection.request("POST", "/v1/tokens", json=body).json())

    def all(self) -> list[TokenInfo]:
        return [TokenInfo(**token) for token in self._connection.request("GET", "/v1/tokens").json()]

    def revoke(self, token_id: str) -> None:
        self._connection.request("DELETE", f"/v1/tokens/{quote(token_id, safe='')}")
