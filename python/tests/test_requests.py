"""Errors, streams, interruptions and the feed."""

import multiprocessing
import os
import re
import signal
import subprocess
import threading

import pyarrow as pa
import pytest
from conftest import ROOT, Cluster

import arrayview
from arrayview import ArrayViewError, loading, result


def rows_of(db, sql):
    return [list(row.values()) for row in db.sql(sql).to_arrow().to_pylist()]


def code_of(call):
    with pytest.raises(ArrayViewError) as caught:
        call()
    return caught.value.code


def interrupt_after(seconds):
    # A shell's background job ignores the signal. Calls are restarted, as they are once polars has been imported.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)
    threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT]).start()


def test_errors_have_codes(db):
    twice = pa.table({"x": [1, 2], "y": [1, 2], "id": [7, 7]})
    assert code_of(lambda: db.sql("SELEC 1")) == "bad_sql"
    assert code_of(lambda: db.load("nowhere", pa.table({"n": range(3_000_000)}))) == "not_found"
    assert code_of(lambda: db.watch("nowhere")) == "not_found"
    assert code_of(lambda: db.load("points", twice, create=True, key=["id"])) == "conflict"
    assert rows_of(db, "SHOW ARRAYS") == []


def test_tokens(tmp_path):
    subprocess.run(["node", ROOT / "dist/cli/main.js", "secrets", tmp_path / "secrets", "n1"], check=True)
    cluster = Cluster(tmp_path / "data", "--secrets", tmp_path / "secrets")
    try:
        assert code_of(lambda: arrayview.connect(cluster.url)) == "unauthorized"
        reader = arrayview.connect(cluster.url, (tmp_path / "secrets/read.token").read_text())
        assert rows_of(reader, "SELECT 1") == [[1]]
        assert code_of(lambda: reader.sql("CREATE TABLE t (n INT)")) == "unauthorized"
    finally:
        cluster.stop()
    assert code_of(lambda: reader.sql("SELECT 1")) == "unavailable"


def test_a_batch_with_an_id_is_applied_once(db):
    rows = pa.table({"x": [1, None], "y": [1, 2]})
    first, again = (db.load("points", rows, create=True, id="night", on_error="skip") for _ in range(2))
    assert (first.rows, first.rejected, first.duplicate, again.duplicate) == (1, 1, False, True)


def test_a_large_result_streams_and_never_passes_for_whole(db, monkeypatch):
    monkeypatch.setattr(result, "EAGER_BYTES", 1000)
    numbers = "FROM GENERATE_SERIES(1, 300000) s(n)"
    large = db.sql(f"SELECT n {numbers}")
    assert "at least" in repr(large)
    assert sum(map(len, large.batches())) == 300_000
    failing = db.sql(f"SELECT 1 / (n - 299999) {numbers}")
    assert code_of(failing.to_arrow) == "bad_input"
    for spent in [large, failing]:
        with pytest.raises(ArrayViewError, match="run the query again"):
            spent.to_arrow()


def test_ctrl_c_cancels_a_statement(db):
    interrupt_after(0.5)
    with pytest.raises(KeyboardInterrupt):
        db.sql("CREATE TABLE total AS SELECT SUM(n) AS n FROM GENERATE_SERIES(1, 1000000000000) s(n)")
    # This waits for as long as the other statement runs.
    assert db.sql("CREATE TABLE total (n INT)").message == "created the table total"


def test_a_load_shows_its_progress_and_ctrl_c_cancels_it(db, monkeypatch, capsys):
    monkeypatch.setattr(loading, "PROGRESS_SECONDS", 0)
    db.sql("CREATE TABLE t (n INT)")
    batch = pa.record_batch({"n": range(1000)})

    def interrupted(_):
        yield from [batch, batch]
        raise KeyboardInterrupt

    monkeypatch.setattr(arrayview.database, "record_batches_of", interrupted)
    with pytest.raises(KeyboardInterrupt):
        db.load("t", pa.Table.from_batches([batch] * 3))
    assert "t: sent 2,000 of 3,000 rows" in capsys.readouterr().err
    assert rows_of(db, "SELECT COUNT(*) FROM t") == [[0]]


def test_watch_gives_each_version_and_resumes_after_a_restart(db, cluster):
    db.load("points", pa.table({"x": [1], "y": [1], "v": pa.array([5], pa.int32())}), create=True)
    db.sql("CREATE MATERIALIZED VIEW top AS SELECT MAX(v) AS diff FROM points")
    feed = db.watch("top", since=0)
    assert next(feed)[1].to_pydict() == {"diff": [1], "diff_2": [5]}
    with pytest.warns(arrayview.Notice, match="widened"):
        wide = db.load("points", pa.table({"x": [2], "y": [2], "v": [2**40]}))
    version, changes = next(feed)
    assert (version, changes.to_pydict()) == (wide.version, {"diff": [-1, 1], "diff_2": [5, 2**40]})
    cluster.stop()
    cluster.start()
    idle = db.load("points", pa.table({"x": [3], "y": [3], "v": [0]}))
    version, changes = next(feed)
    assert (version, len(changes)) == (idle.version, 0)
    assert [version for version, _ in db.watch("top", wide.version - 1, follow=False)] == [wide.version, idle.version]


def test_the_tutorial_prints_what_it_shows(db, cluster, capsys):
    page = (ROOT / "docs/python.md").read_text()
    [code], [shown] = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ["python", "text"])
    exec(code.replace("http://127.0.0.1:7070", cluster.url), {})
    assert capsys.readouterr().out == shown


def test_watch_begins_when_it_is_called(db):
    db.sql("CREATE TABLE t (n INT); CREATE MATERIALIZED VIEW v AS SELECT n FROM t")
    feed = db.watch("v")
    db.sql("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    assert next(feed)[1]["n"].to_pylist() == [1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_processes_get_their_own_answers(db):
    def ask(n):
        os._exit(any(rows_of(db, f"SELECT {n}") != [[n]] for _ in range(20)))

    workers = [multiprocessing.get_context("fork").Process(target=ask, args=[n], daemon=True) for n in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(30)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


def test_a_failing_source_raises_its_own_error_and_loads_nothing(db):
    db.sql("CREATE TABLE t (n INT)")
    batch = pa.record_batch({"n": range(600_000)})

    def failing():
        yield from [batch, batch]
        raise FileNotFoundError("night 2")

    with pytest.raises(FileNotFoundError):
        db.load("t", pa.RecordBatchReader.from_batches(batch.schema, failing()))
    assert rows_of(db, "SELECT COUNT(*) FROM t") == [[0]]
