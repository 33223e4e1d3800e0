"""Requests to a server, whose refusals become our own errors."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Any

import httpx

from qcassay.core.addresses import is_loopback
from qcassay.core.errors import (
    AccessError,
    BusyError,
    ConflictError,
    InputError,
    NotFoundError,
    QcassayError,
    UnavailableError,
)

_ERRORS: dict[int, type[QcassayError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    429: BusyError,
}
_PATIENCE_SECONDS = 900


class Connection:
    def __init__(self, url: str, token: str, private: bool = False) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"the server's address is not valid: {error}") from None
        if address.scheme not in ("http", "https") or address.userinfo:
            raise InputError("the server's address reads https://host:port, with no name or password in it")
        in_clear = address.scheme == "http"
        if in_clear and not is_loopback(address.host) and os.environ.get("QCASSAY_ALLOW_HTTP") != "1":
            raise InputError(
                f"{url} would get the token unencrypted; use https, or set QCASSAY_ALLOW_HTTP=1 on a private network"
            )
        if not (token.isascii() and token.strip().isidentifier()):
            raise InputError("a token is needed: set QCASSAY_TOKEN to one, such as that in the server's DIR/token")
        self._url = url
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token.strip()}"} | ({"Qcassay-Private": "true"} if private else {}),
            timeout=httpx.Timeout(_PATIENCE_SECONDS, connect=10),
            # A proxy from the environment must not see an unencrypted token.
            trust_env=not in_clear,
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`options` are those of httpx. Query parameters that are None are left out."""
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    def send_json(self, method: str, path: str, body: str | bytes, **options: Any) -> httpx.Response:
        headers = {"Content-Type": "application/json", **options.pop("headers", {})}
        return self.request(method, path, content=body, headers=headers, **options)

    @contextlib.contextmanager
    def stream(
        self, method: str, path: str, params: dict[str, Any] | None = None, **options: Any
    ) -> Iterator[httpx.Response]:
        given = {name: value for name, value in (params or {}).items() if value is not None}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            while True:
                with self._http.stream(method, path, params=given, **options) as response:
                    if response.is_success:
                        yield response
                        return
                    response.read()
                # The server has done nothing with a request that it was too busy for.
                if not isinstance(refusal := _error(response), BusyError) or time.monotonic() > deadline:
                    raise refusal
                time.sleep(1)
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise AccessError(
                    f"{self._url} is not trusted; SSL_CERT_FILE can name its authority: {error}"
                ) from None
            raise UnavailableError(f"the server at {self._url} does not answer: {error}") from None

    def close(self) -> None:
        self._http.close()


def _error(response: httpx.Response) -> QcassayError:
    try:
        message = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        message = f"the server answered {response.status_code} {response.reason_phrase}"
    return _ERRORS.get(response.status_code, UnavailableError if response.is_server_error else InputError)(message)
