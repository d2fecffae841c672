import html
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import urllib3

from . import frames
from .transport import FRAMES, Transport

if TYPE_CHECKING:
    import astropy.table
    import pandas

# A result of up to this size is read at once, so that keeping it holds nothing on the cluster.
EAGER_BYTES = 32 * 2**20
SHOWN_ROWS = 20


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
        return pa.Table.from_batches(self._held, self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        """Integers and booleans get pandas's nullable types, so that a NULL costs an id no digits."""
        return frames.to_pandas(self.to_arrow())

    def to_astropy(self) -> "astropy.table.Table":
        """NULLs are masked."""
        return frames.to_astropy(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """By this, polars and DuckDB take a result as it is."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        if self.message is not None:
            return self.message
        lines = [self.schema.names, *self._first_rows()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*padded, self._extent()])

    def _repr_html_(self) -> str | None:
        if self.message is not None:
            return None

        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self._first_rows())
        # The class keeps a notebook from reading text between dollar signs as a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{row("th", self.schema.names)}</thead>'
        return f"{table}<tbody>{body}</tbody></table><p>{self._extent()}</p>"

    def _first_rows(self) -> list[list[str]]:
        first = pa.Table.from_batches(self._held, self.schema).slice(0, SHOWN_ROWS)
        rows = zip(*(column.to_pylist() for column in first.columns), strict=True)
        return [["NULL" if value is None else str(value) for value in row] for row in rows]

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
            raise ValueError("this result has been read by batches(), or broke off; run the query again")
