import io
import time
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .errors import ArrayViewError
from .transport import ARROW, FRAMES, Transport

# The coordinator sends a heartbeat every 5 seconds.
SILENCE_SECONDS = 30.0
RESUME_SECONDS = 60.0
RETRY_SECONDS = 0.5


class Changes(Iterator[tuple[int, pa.Table]]):
    """Only whole versions are handed on, so a feed that breaks off can always resume after the last."""

    def __init__(self, transport: Transport, view: str, since: int | None, follow: bool) -> None:
        self._transport, self._view, self._since, self._follow = transport, view, since, follow
        self._stream = self._open()

    def __next__(self) -> tuple[int, pa.Table]:
        give_up_at = None
        while True:
            try:
                if self._stream.closed:
                    self._stream, give_up_at = self._open(), None
                if self._stream.peek(1):
                    return self._read_version()
                if not self._follow:
                    raise StopIteration
            except ArrayViewError as error:
                self._stream.close()
                give_up_at = give_up_at or time.monotonic() + RESUME_SECONDS
                if error.code != "unavailable" or time.monotonic() > give_up_at:
                    raise
            except KeyboardInterrupt:
                self._stream.close()
                raise
            self._stream.close()
            time.sleep(RETRY_SECONDS)

    def _open(self) -> "io.BufferedReader[Any]":
        query = {"since": self._since, "follow": str(self._follow).lower()}
        response = self._transport.send(
            "views", self._view, "changes", query=query, accept=f"{ARROW}, {FRAMES}", timeout_seconds=SILENCE_SECONDS
        )
        self._since = int(response.headers["arrayview-version"])
        return self._transport.stream(response)

    def _read_version(self) -> tuple[int, pa.Table]:
        changes = pa.ipc.open_stream(self._stream).read_all()
        self._since = int(changes.schema.metadata[b"version"])
        return self._since, changes.replace_schema_metadata()
