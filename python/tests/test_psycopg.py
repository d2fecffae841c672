"""psycopg with its defaults, and pandas through SQLAlchemy."""

import datetime as dt
import decimal
import uuid

import pandas as pd
import pytest

psycopg = pytest.importorskip("psycopg")
sqlalchemy = pytest.importorskip("sqlalchemy")

NOON = dt.datetime(2024, 3, 1, 12, 0, 0, 5, tzinfo=dt.timezone.utc)
ROWS = [(2**60 + i, i / 3, f"é{i}", dt.date(2024, 3, 1), NOON) for i in range(500)]
INSERT = "INSERT INTO readings VALUES (%s, %s, %s, %s, %s)"


@pytest.mark.parametrize("binary", [False, True])
def test_values_come_back_as_they_went(postgres, binary):
    values = (
        1,
        -(2**63),
        0.1,
        "it's",
        True,
        None,
        dt.date(1, 1, 1),
        NOON,
        dt.timedelta(-1, 5),
        [1, None, 2**40],
    )
    others = (decimal.Decimal("-1234.5"), decimal.Decimal(2**60 + 1), uuid.UUID(int=1))
    marks = ", ".join(["%b" if binary else "%s"] * len(values + others))
    with psycopg.connect(postgres) as connection:
        row = connection.execute(f"SELECT {marks}", values + others, binary=binary).fetchone()
    assert row == (*values, -1234.5, 2**60 + 1, str(others[2]))


def test_executemany_and_copy_are_one_batch_at_the_commit(postgres, db):
    before = db.sql("SELECT 1").version
    with psycopg.connect(postgres) as connection, connection.cursor() as cursor:
        cursor.executemany(INSERT, ROWS[:400])
        with cursor.copy("COPY readings FROM STDIN") as copy:
            for row in ROWS[400:]:
                copy.write_row(row)
        assert db.sql("SELECT n FROM total").to_arrow()["n"].to_pylist() == [0]
        connection.commit()
        assert cursor.execute("SELECT * FROM readings ORDER BY id").fetchall() == ROWS
    assert db.sql("SELECT 1").version == before + 1


def test_errors_have_their_classes_and_statements_are_prepared_again_after_a_rollback(postgres):
    with psycopg.connect(postgres) as connection:
        for error, sql in [
            (psycopg.errors.UndefinedTable, "SELECT * FROM nothing"),
            (psycopg.errors.NotNullViolation, "INSERT INTO readings (id) VALUES (NULL)"),
            (psycopg.errors.FeatureNotSupported, "DELETE FROM readings"),
        ]:
            for n in range(8):
                assert connection.execute("SELECT %s + 1 WHERE 1 = ANY (%s)", (n, [1, 2])).fetchone() == (n + 1,)
            with pytest.raises(error):
                connection.execute(sql)
            connection.rollback()


def test_a_named_cursor_and_a_subscription_stream(postgres):
    with psycopg.connect(postgres, autocommit=True) as writer, psycopg.connect(postgres) as reader:
        writer.cursor().executemany(INSERT, ROWS[:5])
        with reader.cursor("named") as cursor:
            cursor.execute("SELECT * FROM readings WHERE v < %s ORDER BY id", (1.1,))
            assert (cursor.fetchmany(3), cursor.fetchall()) == (ROWS[:3], ROWS[3:4])
        with (
            pytest.raises(psycopg.errors.QueryCanceled),
            reader.cursor().copy("COPY (SUBSCRIBE total SINCE NOW) TO STDOUT") as feed,
        ):
            writer.execute(INSERT, ROWS[5])
            assert [feed.read_row()[1:] for _ in range(3)] == [("-1", "5"), ("1", "6"), ("0", None)]
            reader.cancel_safe()
            feed.read_row()


def test_pandas_reads_queries_and_tables_and_writes_one(postgres):
    engine = sqlalchemy.create_engine(postgres.replace("postgresql:", "postgresql+psycopg:"))
    frame = pd.DataFrame(ROWS, columns=["id", "v", "s", "day", "at"])
    frame.to_sql("readings", engine, if_exists="append", index=False)
    frame[["id", "s"]].to_sql("Made", engine.execution_options(isolation_level="AUTOCOMMIT"), index=False)
    read = pd.read_sql("SELECT * FROM readings WHERE v >= %(least)s ORDER BY id", engine, params={"least": 0})
    assert read.to_dict("list") == frame.to_dict("list")
    assert pd.read_sql("total", engine).to_dict("list") == {"n": [500]}
    assert sorted(pd.read_sql("Made", engine)["id"]) == list(frame["id"])
    inspector = sqlalchemy.inspect(engine)
    assert (inspector.get_table_names(), inspector.get_materialized_view_names()) == (["Made", "readings"], ["total"])
    assert inspector.get_pk_constraint("readings")["constrained_columns"] == ["id"]
    assert "public" in inspector.get_schema_names()
    engine.dispose()
