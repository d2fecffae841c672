"""Between Arrow and the tables of pandas and astropy. Neither is imported unless it is used."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

import pyarrow as pa

from .errors import ArrayViewError

if TYPE_CHECKING:
    import astropy.table
    import pandas

Column = tuple[pa.Field, pa.Array]


def to_arrow(data: Any) -> pa.Table | pa.RecordBatchReader:
    if _is_instance(data, "pandas", "DataFrame"):
        columns = list(_columns_of_pandas(data))
    elif _is_instance(data, "astropy.table", "Table"):
        columns = [column for name in data.colnames for column in _columns_of_astropy(name, data[name])]
    elif isinstance(data, pa.Table | pa.RecordBatchReader):
        return data
    else:
        with _converting(f"a {type(data).__name__} is no table of pandas, polars, pyarrow or astropy"):
            return pa.RecordBatchReader.from_stream(data)
    return pa.Table.from_arrays([array for _, array in columns], schema=pa.schema([field for field, _ in columns]))


def to_pandas(table: pa.Table) -> "pandas.DataFrame":
    import pandas as pd

    nullable = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
    return table.to_pandas(types_mapper=nullable.get, date_as_object=False)


def to_astropy(table: pa.Table) -> "astropy.table.Table":
    import astropy.table

    def converted(column: pa.ChunkedArray) -> Any:
        blank = {pa.string(): "", pa.bool_(): False}.get(column.type, 0)
        values = column.fill_null(pa.scalar(blank, column.type)).to_numpy()
        values = values.astype(str if column.type == pa.string() else values.dtype)
        return astropy.table.MaskedColumn(values, mask=column.is_null().to_numpy()) if column.null_count else values

    return astropy.table.Table([converted(column) for column in table.columns], names=table.column_names, copy=False)


def _columns_of_pandas(frame: "pandas.DataFrame") -> Iterator[Column]:
    import pandas as pd

    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    # An index with no name only numbers the rows, unless it holds times.
    kept = [each for each in levels if each.name is not None or isinstance(each, pd.DatetimeIndex | pd.PeriodIndex)]
    index = [("index" if each.name is None else each.name, each.to_series()) for each in kept]
    for label, values in [*frame.items(), *((name, own) for name, own in index if name not in frame.columns)]:
        name = "_".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)
        with _converting(f"the column {name} cannot be loaded"):
            array = pa.array(_as_arrow_reads(values), from_pandas=True)
        yield pa.field(name, array.type), array


def _as_arrow_reads(values: "pandas.Series") -> "pandas.Series":
    """Converts what Arrow would refuse, or would read as something else."""
    import pandas as pd

    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(dtype.categories, pd.IntervalIndex):
        return values.cat.rename_categories(str)
    if getattr(dtype, "byteorder", None) == ">":
        return values.astype(dtype.newbyteorder("="))
    kinds = set(map(type, values)) if pd.api.types.is_object_dtype(dtype) else set()
    if UUID in kinds or bytes in kinds:
        return values.map(lambda value: value.decode() if isinstance(value, bytes) else str(value), na_action="ignore")
    return (
        pd.to_datetime(values, utc=True)
        if any(issubclass(kind, datetime) for kind in kinds - {type(pd.NaT)})
        else values
    )


def _columns_of_astropy(name: str, column: Any) -> Iterator[Column]:
    import numpy as np

    if _is_instance(column, "astropy.coordinates", "SkyCoord"):
        for axis in list(column.representation_component_names)[: 2 if column.data.norm().unit == "" else 3]:
            yield from _columns_of_astropy(f"{name}_{axis}", getattr(column, axis))
        return
    with _converting(f"the column {name} cannot be loaded"):
        if _is_instance(column, "astropy.time", "TimeDelta"):
            column = column.to("s")
        plain = getattr(column, "unmasked", column)
        values = _utc_of(plain) if _is_instance(column, "astropy.time", "Time") else np.asarray(plain)
        if values.ndim != 1:
            raise ValueError("it has several values in each row, so split it or leave it out")
        # FITS gives text as bytes, and numbers with their most significant byte first.
        values = np.char.decode(values) if values.dtype.kind == "S" else values.astype(values.dtype.newbyteorder("="))
        array = pa.array(values, mask=np.broadcast_to(getattr(column, "mask", False), values.shape).copy())
    unit = getattr(column, "unit", None)
    yield pa.field(name, array.type, metadata={"unit": str(unit)} if unit else None), array


def _utc_of(time: Any) -> Any:
    """An astropy `Time` in microseconds. Its own `datetime64` wraps round beyond the years 1678 to 2262."""
    import numpy as np

    if time.size == 0:
        return np.array([], "datetime64[us]")
    parts = time.utc.ymdhms
    months = np.asarray(12 * (parts["year"] - 1970) + parts["month"] - 1).astype("datetime64[M]")
    minutes = (np.int64(parts["day"] - 1) * 24 + parts["hour"]) * 60 + parts["minute"]
    micros = minutes * 60_000_000 + np.rint(parts["second"] * 1e6).astype(np.int64)
    return months.astype("datetime64[us]") + np.asarray(micros).astype("timedelta64[us]")


@contextmanager
def _converting(what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise ArrayViewError("bad_input", f"{what}: {error}") from error


def _is_instance(data: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))
