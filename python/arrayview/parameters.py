import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

from .errors import ArrayViewError

# What JSON cannot hold goes as a text with its type.
Json = None | bool | int | float | str | dict[str, str]

# What pandas and NumPy have in place of a value.
MISSING_TYPES = {"NAType", "NaTType", "MaskedConstant"}


def parameters_of(values: Sequence[object]) -> list[Json]:
    if isinstance(values, str | bytes | Mapping):
        raise ArrayViewError("bad_input", "the parameters must be a list, with the values of $1, $2…")
    return [_as_json(value, number) for number, value in enumerate(values, 1)]


def _as_json(value: object, number: int) -> Json:
    kind = type(value)
    if value is None or kind.__name__ in MISSING_TYPES:
        return None
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "double", "value": str(float(value)).replace("inf", "Infinity").replace("nan", "NaN")}
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, date):
        return {"type": "timestamp" if isinstance(value, datetime) else "date", "value": value.isoformat()}
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)} microseconds"
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and abs(value) < 2**63 and value == int(value)
        return int(value) if is_whole and "." not in str(value) else {"type": "double", "value": str(value)}
    if isinstance(value, UUID):
        return str(value)
    if kind.__module__ == "numpy" and kind.__name__ != "ndarray" and hasattr(value, "astype"):
        # The item of a time in nanoseconds would be a bare number.
        is_time = kind.__name__ in ("datetime64", "timedelta64")
        item = value.astype(f"{kind.__name__}[us]" if is_time else kind).item()
        if type(item) is not kind:
            return _as_json(item, number)
    raise ArrayViewError("bad_input", f"${number} is a {kind.__name__}; give a number, text, boolean or time")
