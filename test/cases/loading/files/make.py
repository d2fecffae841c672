"""Writes the files whose point is that pandas, pyarrow, astropy or GeoPandas wrote them. Run it in this folder."""

import geopandas
import pandas
import pyarrow as pa
import pyarrow.compute
import pyarrow.feather
import pyarrow.parquet
from astropy import units
from astropy.table import MaskedColumn, Table
from astropy.time import TimeDelta

stars = Table({"id": [1, 2], "ra": [10.0, 14.0] * units.hourangle, "dec": [108000, -162000] * units.arcsec})
stars["ra_error"] = [1.5, 2.5] * units.arcsec
stars["n"] = MaskedColumn([7, 8], mask=[False, True], dtype="uint16", fill_value=99)
stars.write("astropy.parquet", overwrite=True)
pa.feather.write_feather(pa.parquet.read_table("astropy.parquet"), "astropy.feather")
stars.write("astropy.tbl", format="ipac", overwrite=True)
stars["ra"] = stars["ra"].to("mas")
stars.write("astropy.fits", overwrite=True)
Table({"id": [1], "ra": [1.0], "dec": [2.0], "wait": TimeDelta([0.5], format="jd")}).write("wait.ecsv", overwrite=True)

frame = pandas.DataFrame({"ra": [1.5, 2.5, 3.5], "dec": 0.5, "wait": pandas.to_timedelta([1500, None, -2], "ms")})
frame.index = pandas.RangeIndex(30, 0, -10, name="id")
table = pa.Table.from_pandas(frame)
pa.feather.write_feather(table, "pandas.feather", chunksize=2)
pa.parquet.write_table(table, "pandas.parquet", row_group_size=2)
pa.parquet.write_table(table.slice(1), "sliced.parquet")
pa.feather.write_feather(table.slice(1), "sliced.feather")

odd = {
    "runs": pa.compute.run_end_encode(pa.array(["a", "a"])),
    "name": pa.array(["a name too long to be inline", "b"], pa.string_view()),
    "tags": pa.array([[1], [2, 3]], pa.large_list_view(pa.int8())),
    "nested": pa.array([{"v": [1]}, None], pa.struct({"v": pa.list_view(pa.int8())})),
    "wait": pa.array([(0, 1, 500_000_000), None], pa.month_day_nano_interval()),
}
pa.feather.write_feather(
    pa.table({**odd, "ra": [1.5, 2.5], "dec": [0.5, 0.5]}), "odd-types.feather", compression="zstd"
)

points = geopandas.GeoDataFrame({"id": [1]}, geometry=geopandas.points_from_xy([-117.5], [35.5], [8.25]), crs=4326)
points.to_parquet("native-z.parquet", geometry_encoding="geoarrow")

months = pandas.DataFrame({"x": [1, 2], "month": pandas.period_range("2024-01", periods=2, freq="M")})
months.to_parquet("periods.parquet")
months.to_feather("periods.feather")
