import time
from collections.abc import Iterator

import pyarrow as pa

from .errors import ArrayViewError
from .transport import ARROW, FRAMES, Transport

# The coordinator sends a heartbeat every 5 seconds.
SILENCE_SECONDS = 30.0
PATIENCE_SECONDS = 60.0
RETRY_SECONDS = 0.5


def changes_of(transport: Transport, view: str, since: int | None, follow: bool) -> Iterator[tuple[int, pa.Table]]:
    """Only whole versions are handed on, so a feed that breaks off can always resume after the last."""
    give_up_at = None
    while True:
        try:
            query = {"since": since, "follow": str(follow).lower()}
            accept = f"{ARROW}, {FRAMES}"
            response = transport.send("views", view, "changes", query=query, accept=accept, silence=SILENCE_SECONDS)
            since = int(response.headers["arrayview-version"])
            give_up_at = None
            with transport.stream(response) as stream:
                while stream.peek(1):
                    changes = pa.ipc.open_stream(stream).read_all()
                    since = int((changes.schema.metadata or {})[b"version"])
                    yield since, changes.replace_schema_metadata()
            if not follow:
                return
        except ArrayViewError as error:
            give_up_at = give_up_at or time.monotonic() + PATIENCE_SECONDS
            if error.code != "unavailable" or time.monotonic() > give_up_at:
                raise
        time.sleep(RETRY_SECONDS)
