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

PIECE_BYTES = 4 * 2**20
PROGRESS_SECONDS = 2.0


@dataclass(frozen=True)
class Batch:
    """What a load did. `duplicate` says that its id was known, and that this is the earlier result."""

    version: int
    rows: int
    rejected: int
    duplicate: bool
    rejects: list[dict[str, Any]] = field(repr=False)
    notices: list[str] = field(repr=False)


def pieces_of(rows: pa.Table | pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """The coordinator holds a record batch whole, so large ones are cut."""
    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
        step = max(1, len(batch) * PIECE_BYTES // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def as_stream(schema: pa.Schema, pieces: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    # Each piece would take along all the texts of a column of views, as polars has them.
    plain = pa.schema([each.with_type(pa.large_string()) if each.type == pa.string_view() else each for each in schema])
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, plain.with_metadata(schema.metadata or {})) as writer:
        for piece in pieces:
            writer.write_batch(piece if plain == schema else piece.cast(plain))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def with_progress(pieces: Iterable[pa.RecordBatch], array: str, total: int | None) -> Iterator[pa.RecordBatch]:
    """Counts the rows on stderr, once they have taken a while."""
    start, sent, is_shown = time.monotonic(), 0, False
    try:
        for piece in pieces:
            yield piece
            sent += len(piece)
            if is_shown := time.monotonic() - start >= PROGRESS_SECONDS:
                whole = "" if total is None else f" of {total:,}"
                print(f"\r{array}: sent {sent:,}{whole} rows", end="", file=sys.stderr, flush=True)
    finally:
        if is_shown:
            print(file=sys.stderr)


def send_batch(transport: Transport, array: str, body: Iterable[bytes], options: dict[str, Any]) -> Batch:
    handle = uuid.uuid4().hex
    try:
        reply = transport.json(
            transport.send("arrays", array, "batches", query={**options, "handle": handle}, body=body)
        )
    except KeyboardInterrupt:
        # Hanging up does not stop a batch that has arrived whole.
        with suppress(ArrayViewError):
            transport.json(transport.send("batches", handle, "cancel", body={}, silence=5))
        raise
    return Batch(**{name: reply[name] for name in Batch.__dataclass_fields__})
