import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import urllib3

from . import display, tables
from .errors import ArrayViewError
from .transport import FRAMES, Transport

if TYPE_CHECKING:
    import astropy.table
    import pandas

# A result of up to this size is read at once, so that keeping it holds nothing on the cluster.
EAGER_BYTES = 32 * 2**20


class Result:
    """The rows of a query, or the `message` of another statement. Large results are read as they are asked for."""

    version: int
    notices: list[str]
    schema: pa.Schema
    message: str | None = None

    def __init__(self, transport: Transport, response: urllib3.BaseHTTPResponse) -> None:
        self._held: list[pa.RecordBatch] = []
        self._unread: Iterator[pa.RecordBatch] | None = None
        self._is_spent = False
        if response.headers.get("content-type") != FRAMES:
            reply = transport.json(response)
            self.version, self.notices, self.message = reply["version"], reply["notices"], reply["message"]
            self.schema = pa.schema([])
            return
        self.version = int(response.headers["arrayview-version"])
        self.notices = json.loads(unquote(response.headers.get("arrayview-notices", "[]")))
        stream = transport.stream(response)
        reader = pa.ipc.open_stream(stream)
        self.schema = reader.schema

        def unread() -> Iterator[pa.RecordBatch]:
            with stream:
                yield from reader
                stream.read()

        self._unread = unread()
        self._hold(EAGER_BYTES)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows as they arrive. Those of a large result are not kept, so it can be read only once."""
        self._check_whole()
        held, unread = list(self._held), self._unread
        if unread is not None:
            self._held, self._unread, self._is_spent = [], None, True
        yield from held
        yield from unread or []

    def to_arrow(self) -> pa.Table:
        self._hold(float("inf"))
        return self._fetched()

    def to_pandas(self) -> "pandas.DataFrame":
        """Integers and booleans get pandas's nullable types, so that a NULL costs an id no digits."""
        return tables.to_pandas(self.to_arrow())

    def to_astropy(self) -> "astropy.table.Table":
        """NULLs are masked."""
        return tables.to_astropy(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """Lets polars and DuckDB read a result directly."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return self.message or f"{display.as_text(self._fetched())}\n{self._extent()}"

    def _repr_html_(self) -> str | None:
        return None if self.message else f"{display.as_html(self._fetched())}<p>{self._extent()}</p>"

    def _fetched(self) -> pa.Table:
        return pa.Table.from_batches(self._held, self.schema)

    def _extent(self) -> str:
        if self._is_spent:
            return "(read already)"
        count = sum(map(len, self._held))
        return f"({'at least ' if self._unread else ''}{count:,} {'row' if count == 1 else 'rows'})"

    def _hold(self, most_bytes: float) -> None:
        self._check_whole()
        # If reading fails or is interrupted, what is held must not pass for the whole result.
        self._is_spent = True
        for batch in self._unread or []:
            self._held.append(batch)
            if (most_bytes := most_bytes - batch.nbytes) < 0:
                break
        else:
            self._unread = None
        self._is_spent = False

    def _check_whole(self) -> None:
        if self._is_spent:
            raise ArrayViewError(
                "bad_input", "this result has been read by batches(), or broke off; run the query again"
            )
