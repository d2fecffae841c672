"""The Python client of arrayview. Rows travel as Arrow, both ways.

>>> db = arrayview.connect("http://127.0.0.1:7070")
>>> db.load("stars", frame, create=True, key=["id"])
>>> db.sql("SELECT * FROM stars WHERE mag < $1", [12]).to_pandas()
"""

from .database import Database, connect
from .errors import ArrayViewError, Notice
from .loading import BatchResult
from .result import Result

__all__ = ["ArrayViewError", "BatchResult", "Database", "Notice", "Result", "connect"]
