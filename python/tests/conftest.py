import json
import os
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

import arrayview

ROOT = Path(__file__).parents[2]


class Cluster:
    """The built program, on a port that it keeps when it starts again."""

    def __init__(self, folder, *options):
        self.command = ["node", ROOT / "dist/cli/main.js", "up", "--dir", folder, "--nodes", "1", *options]
        self.start("0")

    def start(self, port=None):
        command = [*self.command, "--port", port or self.url.rsplit(":", 1)[1]]
        environment = {**os.environ, "ARRAYVIEW_LOG": "error"}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        self.url = self.process.stdout.readline().split()[1]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("data"))
    yield running
    running.stop()


@pytest.fixture
def db(cluster):
    with arrayview.connect(cluster.url) as database:
        yield database
        for name in database.sql("SHOW ARRAYS").to_arrow()["name"]:
            database.sql(f'DROP ARRAY IF EXISTS "{name}" CASCADE')


@pytest.fixture
def postgres(cluster, db):
    """The URL of PostgreSQL's protocol, with a table and a view of it."""
    db.sql("""CREATE TABLE readings (id BIGINT PRIMARY KEY, v FLOAT, s TEXT, day DATE, at TIMESTAMP);
        CREATE MATERIALIZED VIEW total AS SELECT COUNT(*) AS n FROM readings""")
    with urllib.request.urlopen(f"{cluster.url}/v1/status") as reply:
        return json.load(reply)["postgres"]
