"""Values cross unchanged, from and to each library."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import astropy.units as u
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time

import arrayview

BIG = 1222175234515015001
NOON = datetime(2024, 3, 1, 12, 0, 0, 1, tzinfo=timezone.utc)
ROWS = pa.table(
    {
        "ra": [10.5, 11.0, 12.0],
        "dec": [-1.0, 0.0, 1.0],
        "id": [1, 2, 3],
        "source": [BIG, None, -BIG],
        "band": ["g", "", None],
        "ok": [True, None, False],
        "seen": pa.array([NOON, None, NOON], pa.timestamp("us", "UTC")),
    }
)


@pytest.mark.parametrize("convert", [lambda rows: rows, pl.from_arrow, lambda rows: rows.to_reader(1)])
def test_arrow_and_polars(db, convert):
    assert db.load("stars", convert(ROWS), create=True, key=["id"]).rows == 3
    result = db.sql("SELECT * FROM stars ORDER BY id")
    assert result.to_arrow() == ROWS
    assert pl.DataFrame(result)["source"].to_list() == [BIG, None, -BIG]


@pytest.mark.parametrize("form", ["to_pandas", "to_astropy"])
def test_a_result_loads_back_as_it_was(db, form):
    db.load("stars", ROWS, create=True)
    table = getattr(db.sql("SELECT * FROM stars ORDER BY id"), form)()
    assert int(table["source"][0]) == BIG
    db.load("again", table, create=True)
    assert db.sql("SELECT * FROM again ORDER BY id").to_arrow() == ROWS


def test_only_a_named_index_is_a_column(db):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6], "kind": pd.Categorical(["a", "b", "a"])})
    db.load("filtered", frame[frame.x != 2], create=True)
    db.load("indexed", frame.rename_axis("n"), create=True, key=["n"])
    assert db.sql("SELECT * FROM filtered").schema.names == ["x", "y", "kind"]
    assert db.sql("SELECT n FROM indexed WHERE kind = 'b'").to_arrow()["n"].to_pylist() == [1]


@pytest.mark.filterwarnings("ignore::arrayview.Notice")
@pytest.mark.parametrize("kind", [Table, QTable])
def test_astropy_units_masks_and_times(db, kind):
    table = kind(
        {
            "ra": [np.pi, np.pi / 2] * u.rad,
            "dec": [30, 60] * u.arcmin,
            "flux": MaskedColumn(np.array([1.5, 9], ">f8"), mask=[False, True], unit="Jy"),
            "name": np.array([b"a", b"bc"]),
            "seen": Time([60000, 60000.5], format="mjd"),
        }
    )
    db.load("stars", table, create=True)
    assert db.sql("SELECT ra, dec, flux, name, HOUR(seen) AS hour FROM stars ORDER BY dec").to_arrow().to_pydict() == {
        "ra": [180, 90],
        "dec": [0.5, 1],
        "flux": [1.5, None],
        "name": ["a", "bc"],
        "hour": [0, 12],
    }


def test_parameters(db):
    params = [np.int64(BIG), np.float64("-inf"), NOON, date(2024, 3, 1), np.datetime64("2024-03-01T12", "ns"), "'; --"]
    sql = "SELECT $1 AS a, $2::double AS b, $3::timestamp AS c, $4::date AS d, HOUR($5) AS e, $6 AS f"
    [row] = db.sql(sql, params).to_arrow().to_pylist()
    assert list(row.values()) == [BIG, -np.inf, NOON, date(2024, 3, 1), 12, "'; --"]


def test_rows_with_no_position_make_a_table(db):
    with pytest.warns(arrayview.Notice, match="is a table"):
        db.load("a/b?c", pd.DataFrame({"band": ["g"]}), create=True)
    assert db.sql('SELECT * FROM "a/b?c"').to_pandas().band.tolist() == ["g"]


def test_a_result_shows_as_a_table_of_text(db):
    result = db.sql("""SELECT '<b>' AS "<i>", NULL AS none""")
    assert "<th>&lt;i&gt;</th>" in result._repr_html_()
    assert "<td>&lt;b&gt;</td><td>NULL</td>" in result._repr_html_()
    assert repr(result) == "<i>  none\n<b>  NULL\n(1 row)"
    assert repr(db.sql("CREATE TABLE t (n INT)")) == "created the table t"


def columns_of(db, data):
    db.load("made", data, create=True)
    return db.sql("SELECT * FROM made").to_arrow()


@pytest.mark.parametrize("rows", [0, 1])
def test_the_frame_decides_the_types(db, rows):
    frame = pd.DataFrame({"ra": [1.0], "dec": [2.0], "n": [3], "whole": [4.0], "none": [np.nan], "never": [pd.NaT]})
    types = ["double", "double", "int64", "double", "double", "timestamp[us, tz=UTC]"]
    assert list(map(str, columns_of(db, frame[:rows]).schema.types)) == types


def test_what_arrow_would_misread_in_pandas(db):
    days = pd.DatetimeIndex([NOON, NOON])
    columns = {
        "x": np.array([1, 2], ">f8"),
        "y": [0, 0],
        "month": pd.period_range("2024-03", periods=2, freq="M"),
        "mixed": [date(2024, 1, 1), NOON],
        "uuid": [None, UUID(int=1)],
        "bin": pd.cut([1, 2], [0, 5]),
    }
    april = datetime(2024, 4, 1, tzinfo=timezone.utc)
    last = columns_of(db, pd.DataFrame(columns, index=days)).sort_by("x").to_pylist()[1]
    assert list(last.values()) == [2, 0, april, NOON, str(UUID(int=1)), "(0, 5]", NOON]


@pytest.mark.filterwarnings("ignore:ERFA")
def test_coordinates_and_far_times_of_astropy(db):
    times = Time(["1600-01-01T00:00:00", "2016-12-31T23:59:60.5", "2300-01-01T00:00:00", "2000-01-01T00:00:00"])
    times[3] = np.ma.masked
    made = columns_of(db, QTable({"sky": SkyCoord([1, 2, 3, 4] * u.hourangle, 5 * u.deg), "t": times})).sort_by(
        "sky_ra"
    )
    assert made["sky_ra"].to_pylist() == pytest.approx([15, 30, 45, 60])
    assert [time and time.year for time in made["t"].to_pylist()] == [1600, 2017, 2300, None]


@pytest.mark.parametrize("data", [pd.DataFrame({"odd": [1, "a"]}), Table({"odd": [[1, 2]]}), Table({"odd": [1j]})])
def test_a_column_that_cannot_be_sent_is_named(db, data):
    with pytest.raises(arrayview.ArrayViewError, match="bad_input: the column odd"):
        db.load("made", data, create=True)


def test_parameters_keep_their_types(db):
    sql = "SELECT $1 < $2, 5 < $3, $4 - INTERVAL '1 day' < $5, $6 + 1 = $7"
    params = [Decimal("9.5"), Decimal(10), np.inf, NOON, NOON.date(), Decimal(BIG - 1), BIG]
    assert [column[0].as_py() for column in db.sql(sql, params).to_arrow().columns] == [True] * 4


def test_a_decimal_is_stored_in_a_text_as_written(db):
    texts = ["1.10", "2.00", "0.1234567890123456789012"]
    create = "CREATE ARRAY prices <s:string> [i]; INSERT INTO prices VALUES (1, $1), (2, $2), (3, $3)"
    db.sql(create, [Decimal(text) for text in texts])
    assert db.sql("SELECT s FROM prices ORDER BY i").to_arrow()[0].to_pylist() == texts


def test_missing_and_odd_parameters(db):
    missing = [np.ma.masked, pd.NA, pd.NaT, np.datetime64("NaT", "ns")]
    assert [db.sql("SELECT $1 IS NULL", [value]).to_arrow()[0][0].as_py() for value in missing] == [True] * 4
    later = db.sql("SELECT $1::timestamp + $2::interval", [NOON, np.timedelta64(10**9, "ns")]).to_arrow()[0][0].as_py()
    assert later == NOON + timedelta(seconds=1)
    for params in [{"id": 5}, "abc", [1 * u.rad]]:
        with pytest.raises(arrayview.ArrayViewError, match="bad_input"):
            db.sql("SELECT $1", params)
