"""Times the same work on several servers, which take turns.

Usage: through_psycopg.py FILE URL… Prints each job's median time on each server, in ms, as JSON.
"""

import json
import statistics
import sys
import time
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg

Cursor = psycopg.Cursor[Any]

COLUMNS = (
    "id BIGINT PRIMARY KEY, object TEXT, band TEXT, ra FLOAT, dec FLOAT, mjd FLOAT, mag REAL, err REAL, field INT4"
)


def copy_in(cursor: Cursor) -> object:
    with cursor.copy("COPY wide FROM STDIN CSV HEADER") as copy:
        copy.write(Path(sys.argv[1]).read_bytes())
    return cursor.rowcount


def copy_out(cursor: Cursor) -> object:
    with cursor.copy("COPY wide TO STDOUT") as copy:
        return sum(1 for _ in copy)


def insert_many(cursor: Cursor) -> object:
    cursor.executemany(
        "INSERT INTO wide (id, object, ra) VALUES (%s, %s, %s)", [(n, "x", n / 7) for n in range(20_000)]
    )
    return cursor.rowcount


def digest_of(row: tuple[Any, ...]) -> int:
    """A REAL can have two shortest spellings, so those two columns are compared by their bits."""
    return hash((*row[:6], array("f", row[6:8]).tobytes(), *row[8:]))


JOBS: dict[str, Callable[[Cursor], object]] = {
    "COPY FROM": copy_in,
    "SELECT *": lambda cursor: cursor.execute("SELECT * FROM wide").fetchall(),
    "SELECT *, binary": lambda cursor: cursor.execute("SELECT * FROM wide", binary=True).fetchall(),
    "COPY TO": copy_out,
    "executemany of 20,000": insert_many,
    "1,000 times SELECT 1": lambda cursor: [cursor.execute("SELECT 1").fetchone() for _ in range(1000)],
}

if __name__ == "__main__":
    cursors = [psycopg.connect(url, autocommit=True, client_encoding="utf8").cursor() for url in sys.argv[2:]]
    times: dict[str, list[list[float]]] = {name: [[] for _ in cursors] for name in JOBS}
    for _ in range(3):
        for cursor in cursors:
            cursor.execute(f"DROP TABLE IF EXISTS wide; CREATE TABLE wide ({COLUMNS})")
        for name, job in JOBS.items():
            digests = set()
            for cursor, own in zip(cursors, times[name], strict=True):
                start = time.perf_counter()
                answer = job(cursor)
                own.append(1000 * (time.perf_counter() - start))
                digests.add(sum(map(digest_of, answer)) if isinstance(answer, list) else answer)
                del answer
            if len(digests) > 1:
                sys.exit(f"{name}: the servers' answers differ")
    print(json.dumps({name: [statistics.median(own) for own in each] for name, each in times.items()}))
