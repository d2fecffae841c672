"""Sending rows as one batch."""

import io
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from .errors import ArrayViewError
from .transport import Transport

RECORD_BATCH_BYTES = 4 * 2**20
PROGRESS_SECONDS = 2.0


@dataclass(frozen=True)
class BatchResult:
    """What a load did. `duplicate` says that its id was known, and that this is the earlier result."""

    version: int
    rows: int
    rejected: int
    duplicate: bool
    rejects: list[dict[str, Any]] = field(repr=False)
    notices: list[str] = field(repr=False)


def record_batches_of(rows: pa.Table | pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """The coordinator holds a record batch whole, so large ones are cut."""
    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
        step = max(1, len(batch) * RECORD_BATCH_BYTES // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def first_of(batches: Iterator[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Takes about `RECORD_BATCH_BYTES` from the front, however small each is."""
    first, size = [], 0
    for batch in batches:
        first.append(batch)
        if (size := size + batch.nbytes) >= RECORD_BATCH_BYTES:
            break
    return first


def as_stream(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    # polars has Arrow's string views, a slice of which would be sent with the texts of the whole column.
    plain = pa.schema([each.with_type(pa.large_string()) if each.type == pa.string_view() else each for each in schema])
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, plain.with_metadata(schema.metadata or {})) as writer:
        for batch in batches:
            writer.write_batch(batch if plain == schema else batch.cast(plain))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def with_progress(batches: Iterable[pa.RecordBatch], array: str, total: int | None) -> Iterator[pa.RecordBatch]:
    """Counts the rows on stderr, once they have taken a while."""
    start, sent, is_shown = time.monotonic(), 0, False
    try:
        for batch in batches:
            yield batch
            sent += len(batch)
            if is_shown := time.monotonic() - start >= PROGRESS_SECONDS:
                whole = "" if total is None else f" of {total:,}"
                print(f"\r{array}: sent {sent:,}{whole} rows", end="", file=sys.stderr, flush=True)
    finally:
        if is_shown:
            print(file=sys.stderr)


def send_batch(transport: Transport, array: str, body: Iterable[bytes], options: dict[str, Any]) -> BatchResult:
    handle, failures = uuid.uuid4().hex, []

    def watched() -> Iterator[bytes]:
        try:
            yield from body
        except Exception as failure:
            failures.append(failure)
            raise

    try:
        reply = transport.json(
            transport.send("arrays", array, "batches", query={**options, "handle": handle}, body=watched())
        )
    except KeyboardInterrupt:
        # Hanging up does not stop a batch that has arrived whole.
        with suppress(ArrayViewError):
            transport.json(transport.send("batches", handle, "cancel", body={}, timeout_seconds=5))
        raise
    except ArrayViewError:
        # urllib3 takes an OSError of the rows' source for one of the connection.
        if failures:
            raise failures[0] from None
        raise
    return BatchResult(
        reply["version"], reply["rows"], reply["rejected"], reply["duplicate"], reply["rejects"], reply["notices"]
    )
