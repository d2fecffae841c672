"""Loads a Parquet file from pandas, and reads it back.

Usage: frames.py URL FILE. Prints the two times in ms, as JSON.
"""

import json
import sys
import time

import pandas as pd

import arrayview

if __name__ == "__main__":
    db, frame = arrayview.connect(sys.argv[1]), pd.read_parquet(sys.argv[2])
    start = time.perf_counter()
    db.load("P", frame, create=True, dims=["ra", "dec"], key=["id"], progress=False)
    loaded = time.perf_counter()
    back = db.sql("SELECT * FROM P").to_pandas()
    end = time.perf_counter()
    if sorted(back["id"]) != sorted(frame["id"]):
        sys.exit("other ids came back than were loaded")
    print(json.dumps([1000 * (loaded - start), 1000 * (end - loaded)]))
