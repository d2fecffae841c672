"""Requests to the coordinator, and the frames in which it streams its replies."""

import io
import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from .errors import ArrayViewError

ARROW = "application/vnd.apache.arrow.stream"
FRAMES = "application/vnd.arrayview.frames"
JSON = "application/json"

FRAME_HEAD = struct.Struct("<BI")
DATA_FRAME, END_FRAME = 0, 1
# With no time limit at all, Ctrl-C would not end a wait once polars has installed its signal handler.
LONGEST_WAIT_SECONDS = 7 * 24 * 3600


class Transport:
    def __init__(self, url: str, token: str | None, ca: str | None, client: str | None) -> None:
        self.url = url.rstrip("/")
        self._ca = ca
        # By process, as a forked one that shared a connection would read another's replies.
        self._pools: dict[int, urllib3.PoolManager] = {}
        self._headers = {"Authorization": f"Bearer {quote(token.strip(), safe='+/=')}"} if token else {}
        if client:
            self._headers["arrayview-client"] = quote(client)

    @property
    def _pool(self) -> urllib3.PoolManager:
        if os.getpid() not in self._pools:
            self._pools[os.getpid()] = urllib3.PoolManager(retries=False, ca_certs=self._ca, maxsize=4)
        return self._pools[os.getpid()]

    def send(
        self,
        *path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | Iterable[bytes] | None = None,
        accept: str = JSON,
        timeout_seconds: float = LONGEST_WAIT_SECONDS,
    ) -> urllib3.BaseHTTPResponse:
        """A GET if there is no body. Otherwise it posts a mapping as JSON, or bytes as Arrow."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        route = "/".join(quote(part, safe="") for part in path)
        with self.translating_errors():
            response = self._pool.request(
                "GET" if body is None else "POST",
                f"{self.url}/v1/{route}?{urlencode(given, doseq=True)}",
                body=json.dumps(body) if isinstance(body, Mapping) else body,
                headers={
                    **self._headers,
                    "Accept": accept,
                    "Content-Type": JSON if isinstance(body, Mapping) else ARROW,
                },
                # urllib3 applies the time for connecting to the sending of a body too, which a busy cluster may slow.
                timeout=urllib3.Timeout(connect=timeout_seconds, read=timeout_seconds),
                preload_content=False,
            )
            if response.status != 200:
                raise _failure_of(response)
            return response

    def json(self, response: urllib3.BaseHTTPResponse) -> Any:
        with self.translating_errors():
            return response.json()

    def close(self) -> None:
        self._pool.clear()

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.SSLError as error:
            raise ArrayViewError(
                "unavailable", f"TLS to {self.url} failed; `ca` names a certificate to trust: {error}"
            ) from error
        except urllib3.exceptions.HTTPError as error:
            raise ArrayViewError("unavailable", f"no answer from {self.url}: {error}") from error

    def stream(self, response: urllib3.BaseHTTPResponse) -> "io.BufferedReader[Any]":
        """The bytes that a reply in frames carries. Reading raises unless the reply is whole."""
        return io.BufferedReader(_Payloads(self, response))


class _Payloads(io.RawIOBase):
    def __init__(self, transport: Transport, response: urllib3.BaseHTTPResponse) -> None:
        self._transport = transport
        self._response = response
        self._rest = memoryview(b"")
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest and not self._has_ended:
            self._next_frame()
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        """Hanging up before the end stops the query."""
        if not self._has_ended:
            self._response.close()
        super().close()

    def _next_frame(self) -> None:
        kind, length = FRAME_HEAD.unpack(self._exactly(FRAME_HEAD.size))
        payload = self._exactly(length)
        if kind == DATA_FRAME:
            self._rest = memoryview(payload)
        elif kind == END_FRAME:
            self._has_ended = True
            self._response.drain_conn()
        else:
            raise ArrayViewError(**json.loads(payload))

    def _exactly(self, length: int) -> bytes:
        with self._transport.translating_errors():
            data = self._response.read(length) if length else b""
        if len(data) < length:
            raise ArrayViewError("unavailable", "the reply broke off")
        return data


def _failure_of(response: urllib3.BaseHTTPResponse) -> ArrayViewError:
    try:
        error = response.json()["error"]
        return ArrayViewError(error["code"], error["message"])
    except (ValueError, KeyError, TypeError):
        return ArrayViewError("unavailable", f"something other than arrayview answered, with status {response.status}")
