"""PostgreSQL's JDBC driver, in a Java machine inside this process."""

from pathlib import Path

import pytest

jpype = pytest.importorskip("jpype")

DRIVER = Path("/usr/share/java/postgresql.jar")
pytestmark = pytest.mark.skipif(not DRIVER.exists(), reason="libpostgresql-jdbc-java is not installed")


@pytest.fixture
def connection(postgres):
    if not jpype.isJVMStarted():
        # The driver sends dates with the zone of its machine, which must not move them.
        jpype.startJVM("-Duser.timezone=Asia/Tokyo", classpath=[DRIVER], convertStrings=True)
    with jpype.java.sql.DriverManager.getConnection(f"jdbc:{postgres}", "ada", "") as opened:
        yield opened


def rows_of(result, *columns):
    rows = []
    while result.next():
        rows.append(tuple(result.getString(column) for column in columns))
    return rows


def test_it_lists_tables_columns_and_keys(connection):
    about = connection.getMetaData()
    tables = about.getTables(None, "public", "%", ["TABLE", "MATERIALIZED VIEW"])
    assert rows_of(tables, "TABLE_NAME", "TABLE_TYPE") == [("total", "MATERIALIZED VIEW"), ("readings", "TABLE")]
    columns = rows_of(about.getColumns(None, None, "readings", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE")
    assert columns == [
        ("id", "int8", "NO"),
        ("v", "float8", "YES"),
        ("s", "text", "YES"),
        ("day", "date", "YES"),
        ("at", "timestamptz", "YES"),
    ]
    assert rows_of(about.getPrimaryKeys(None, None, "readings"), "COLUMN_NAME", "KEY_SEQ") == [("id", "1")]
    assert ("public",) in rows_of(about.getSchemas(), "TABLE_SCHEM")


@pytest.mark.parametrize(("autocommit", "count"), [(True, 200), (False, 5000)])
def test_a_prepared_batch_is_one_batch(connection, db, autocommit, count):
    sql, before = jpype.java.sql, db.sql("SELECT 1").version
    connection.setAutoCommit(autocommit)
    insert = connection.prepareStatement("INSERT INTO readings VALUES (?, ?, ?, ?, ?)")
    for n in range(count):
        insert.setInt(1, n)
        insert.setBigDecimal(2, jpype.java.math.BigDecimal(f"{n}.25"))
        insert.setString(3, "it's")
        insert.setDate(4, sql.Date.valueOf("2024-03-01"))
        insert.setTimestamp(5, sql.Timestamp.valueOf("2024-03-01 09:00:00.5"))
        insert.addBatch()
    assert list(insert.executeBatch()) == [1] * count
    connection.setAutoCommit(True)
    assert db.sql("SELECT 1").version == before + 1

    # From its sixth run on, the driver asks for binary values.
    select = connection.prepareStatement(
        "SELECT *, at = '2024-03-01 00:00:00.5Z' AS same FROM readings WHERE id = ? AND day = ?"
    )
    for n in range(8):
        select.setLong(1, n)
        select.setDate(2, sql.Date.valueOf("2024-03-01"))
        assert [(*row[:-1], row[-1][0]) for row in rows_of(select.executeQuery(), "v", "s", "day", "same")] == [
            (f"{n}.25", "it's", "2024-03-01", "t")
        ]
