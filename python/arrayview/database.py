import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Literal

import pyarrow as pa

from . import tables
from .errors import ArrayViewError, warn_of
from .loading import BatchResult, as_stream, first_of, record_batches_of, send_batch, with_progress
from .parameters import parameters_of
from .result import Result
from .transport import ARROW, FRAMES, Transport
from .watching import Changes

Mode = Literal["insert", "upsert", "ignore", "delete", "changes"]


def connect(
    url: str = "http://127.0.0.1:7070", token: str | None = None, *, ca: str | None = None, client: str | None = None
) -> "Database":
    """Uses a running cluster. `ca` is the file of a certificate to trust, and `client` names you in its records."""
    transport = Transport(url, token or os.environ.get("ARRAYVIEW_TOKEN"), ca or os.environ.get("ARRAYVIEW_CA"), client)
    transport.json(transport.send("status", timeout_seconds=30))
    return Database(transport)


class Database:
    """A cluster. Threads may share one."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def sql(self, text: str, params: Sequence[Any] = ()) -> Result:
        """Runs statements, in which $1, $2… stand for `params`, and gives the result of the last."""
        body = {"sql": text, "params": parameters_of(params)}
        result = Result(self._transport, self._transport.send("sql", body=body, accept=f"{ARROW}, {FRAMES}"))
        warn_of(result.notices)
        return result

    def load(
        self,
        array: str,
        data: Any,
        *,
        mode: Mode = "insert",
        id: str | None = None,
        on_error: Literal["abort", "skip"] = "abort",
        create: bool = False,
        dims: Sequence[str] | None = None,
        key: Sequence[str] | None = None,
        progress: bool = True,
    ) -> BatchResult:
        """Applies a table of pandas, polars, pyarrow or astropy as one batch. `create` makes the array if need be."""
        if not create and (dims or key):
            raise ArrayViewError("bad_input", "dims and key describe a new array, so they need create=True")
        rows = tables.to_arrow(data)
        if not rows.schema.names:
            raise ArrayViewError("bad_input", "the table has no columns")
        batches = record_batches_of(rows)
        first = first_of(batches) if create else []
        is_new = create and self._create(array, as_stream(rows.schema, first), mode, dims, key)
        batches = chain(first, batches)
        if progress:
            batches = with_progress(batches, array, len(data) if hasattr(data, "__len__") else None)
        try:
            options = {"mode": mode, "id": id, "on_error": on_error}
            result = send_batch(self._transport, array, as_stream(rows.schema, batches), options)
        except BaseException:
            if is_new:
                self._drop_if_empty(array)
            raise
        warn_of(result.notices)
        return result

    def watch(self, view: str, since: int | None = None, *, follow: bool = True) -> Iterator[tuple[int, pa.Table]]:
        """Each version after `since`, with the rows that went (`diff` is -1) and came (1). 0 gives all rows first."""
        return Changes(self._transport, view, since, follow)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _create(
        self, array: str, sample: Iterator[bytes], mode: Mode, dims: Sequence[str] | None, key: Sequence[str] | None
    ) -> bool:
        """Makes the array that fits `sample`, and returns true, unless one has that name."""
        if array.lower() in (str(name).lower() for name in self.sql("SHOW ARRAYS").to_arrow()["name"]):
            return False
        if mode == "upsert" and not key:
            raise ArrayViewError("bad_input", "an upsert needs to know which rows are the same, so give a key")
        query = {"mode": mode, "dims": dims, "key": key}
        definition = self._transport.json(self._transport.send("arrays", array, "definition", query=query, body=sample))
        self.sql(definition["sql"])
        warn_of(notice.replace("--dims", "dims=") for notice in definition["notices"])
        return True

    def _drop_if_empty(self, array: str) -> None:
        name = '"' + array.replace('"', '""') + '"'
        with suppress(ArrayViewError):
            self.sql(f"DROP ARRAY {name} IF EMPTY")
