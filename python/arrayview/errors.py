import warnings
from collections.abc import Iterable


class ArrayViewError(Exception):
    """A failure. Its `code` is one of the HTTP API's, such as `bad_sql`, `conflict` or `unavailable`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Notice(UserWarning):
    """Something that the cluster says about a request which has succeeded."""


def warn_of(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)
