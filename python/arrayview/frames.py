"""Between Arrow and the tables of pandas and astropy. Neither is imported unless it is used."""

import sys
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import astropy.table
    import pandas


def to_arrow(data: Any) -> pa.Table | pa.RecordBatchReader:
    if _is_instance(data, "pandas", "DataFrame"):
        # An index with no name only numbers the rows.
        has_names = any(name is not None for name in data.index.names)
        return pa.Table.from_pandas(data, preserve_index=has_names).replace_schema_metadata()
    if _is_instance(data, "astropy.table", "Table"):
        fields, columns = zip(*(_from_astropy(name, data[name]) for name in data.colnames), strict=True)
        return pa.Table.from_arrays(columns, schema=pa.schema(fields))
    if isinstance(data, pa.Table):
        return data
    if hasattr(data, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(data)
    raise TypeError(f"expected a table of pandas, polars, pyarrow or astropy, not a {type(data).__name__}")


def to_pandas(table: pa.Table) -> "pandas.DataFrame":
    import pandas as pd

    nullable = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
    return table.to_pandas(types_mapper=nullable.get, date_as_object=False)


def to_astropy(table: pa.Table) -> "astropy.table.Table":
    from astropy.table import Column, MaskedColumn, Table

    def converted(column: "pa.ChunkedArray[Any]") -> Any:
        is_text = pa.types.is_string(column.type)
        blank = "" if is_text else False if pa.types.is_boolean(column.type) else 0
        values = column.fill_null(pa.scalar(blank, column.type)).to_numpy()
        values = values.astype(str) if is_text else values.copy()
        return MaskedColumn(values, mask=column.is_null().to_numpy()) if column.null_count else Column(values)

    return Table([converted(column) for column in table.columns], names=table.column_names)


def _from_astropy(name: str, column: Any) -> tuple["pa.Field[Any]", "pa.Array[Any]"]:
    import numpy as np
    from astropy.time import Time, TimeDelta

    if isinstance(column, TimeDelta):
        column = column.to("s")
    values = column.utc.datetime64 if isinstance(column, Time) else column
    plain = np.asarray(getattr(values, "unmasked", values))
    if plain.ndim != 1:
        raise TypeError(f"the column {name} does not hold one value in each row; split it, or leave it out")
    # FITS gives text as bytes, and numbers with their most significant byte first.
    plain = (
        np.char.decode(plain) if plain.dtype.kind == "S" else plain.astype(plain.dtype.newbyteorder("="), copy=False)
    )
    array = pa.array(plain, mask=np.broadcast_to(getattr(values, "mask", False), plain.shape).copy())
    unit = getattr(column, "unit", None)
    return pa.field(name, array.type, metadata={"unit": str(unit)} if unit else None), array


def _is_instance(data: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))
