"""Sends a DataFrame to arrayview, and reads a view back, as Arrow over HTTP.

    arrayview up &
    python dataframe.py http://127.0.0.1:7070

It needs pandas and pyarrow. For a cluster with secrets, set ARRAYVIEW_TOKEN.
"""

import json
import os
import struct
import sys
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import pandas as pd
import pyarrow as pa

ARROW = "application/vnd.apache.arrow.stream"
JSON = "application/json"
FRAMES = "application/vnd.arrayview.frames"
DATA, END = 0, 1


def read_frames(response) -> bytes:
    """The bytes that a reply in frames carries. Raises unless it is whole, whatever proxy it came through."""
    parts = []
    while len(head := response.read(5)) == 5:
        kind, length = struct.unpack("<BI", head)
        if len(payload := response.read(length)) < length:
            break
        if kind == END:
            return b"".join(parts)
        if kind != DATA:
            raise RuntimeError("{code}: {message}".format(**json.loads(payload)))
        parts.append(payload)
    raise RuntimeError("unavailable: the result broke off")


class ArrayView:
    def __init__(self, url: str, token: str | None = None):
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def sql(self, text: str, *params) -> pd.DataFrame | None:
        """Runs statements, with $1, $2… standing for `params`. Returns the rows if the last is a query."""
        body = json.dumps({"sql": text, "params": params}).encode()
        with self._post("/v1/sql", body, JSON, accept=f"{ARROW}, {FRAMES}") as response:
            if response.headers.get_content_type() != FRAMES:
                return None
            # NumPy's integers have no NULL, so pandas would otherwise round large ids to floats.
            return pa.ipc.open_stream(read_frames(response)).read_pandas(types_mapper=pd.ArrowDtype)

    def load(self, array: str, frame: pd.DataFrame, **options: str) -> dict:
        """Applies the rows as one batch. The options are the route's: mode, id, on_error."""
        table = pa.Table.from_pandas(frame, preserve_index=False)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table, max_chunksize=100_000)
        path = f"/v1/arrays/{quote(array, safe='')}/batches?{urlencode(options)}"
        with self._post(path, sink.getvalue().to_pybytes(), ARROW) as response:
            return json.load(response)

    def _post(self, path: str, body: bytes, content_type: str, accept: str = JSON):
        headers = {**self.headers, "Content-Type": content_type, "Accept": accept}
        try:
            return urlopen(Request(self.url + path, body, headers))
        except HTTPError as error:
            raise RuntimeError("{code}: {message}".format(**json.load(error)["error"])) from None


if __name__ == "__main__":
    db = ArrayView(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:7070", os.environ.get("ARRAYVIEW_TOKEN"))
    db.sql("""
        CREATE ARRAY IF NOT EXISTS sightings <id:int64, band:string, seen:timestamp, mag:double>
          [ra:double=0,360; dec:double=-90,90] KEY (id);
        CREATE ARRAY VIEW IF NOT EXISTS repeats AS
          SELECT a.id, a.band, COUNT(*) AS times, MIN(b.seen) AS first_seen, MIN(b.mag) AS brightest
          FROM sightings a SIMILARITY JOIN sightings b ON a.ra = b.ra AND a.dec = b.dec
            WITH SHAPE SPHERE(1.5 arcsec)
          GROUP BY a.id
    """)
    night = pd.DataFrame(
        {
            "id": [1222175234515015001, 1222175234515015002, 1222175234515015003],
            "ra": [150.00000, 150.00020, 210.5],
            "dec": [2.20000, 2.20010, -11.25],
            "band": ["g", "r", "g"],
            "seen": pd.to_datetime(["2020-05-07 04:10", "2020-05-08 04:25", "2020-05-08 07:00"], utc=True),
            "mag": [19.4, 18.9, None],
        }
    )
    print("loaded", db.load("sightings", night, mode="upsert")["rows"], "rows")
    rows = db.sql("SELECT id, band, times, first_seen, brightest FROM repeats WHERE times >= $1 ORDER BY id", 1)
    print(rows.to_csv(index=False), end="")
