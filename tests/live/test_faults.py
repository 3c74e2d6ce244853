import os
import pickle
import socket
import sqlite3
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from postgres import PASSWORD
from support import STEAK, STOCK

import sidebandit as sb
from sidebandit.live.storage.address import parse_address, without_secrets
from sidebandit.live.storage.schema import REVISIONS, VERSION_TABLE, metadata


def connect(database):
    if "://" in database:
        return psycopg.connect(database, autocommit=True)
    return closing(sqlite3.connect(database, isolation_level=None))


def execute(database, statement):
    with connect(database) as connection:
        connection.execute(statement)


def on_its_connection(experiment, statement):
    experiment._log.database._connection.exec_driver_sql(statement)


@pytest.fixture
def experiment(database):
    with sb.Experiment.create(database, "steak", STOCK, timeout=0.05) as started:
        started.tell(started.ask().id, 3)
        yield started


def assert_intact(experiment):
    experiment.close()
    assert (len(experiment.to_frame()), experiment.rebuild(), experiment.ask().id) == (3, True, 2)


def test_a_full_disk(experiment, database):
    if "://" in database:
        execute(database, "CREATE FUNCTION f() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql")
        execute(database, "CREATE TRIGGER t BEFORE UPDATE ON sidebandit_states EXECUTE FUNCTION f()")
    else:
        on_its_connection(experiment, "PRAGMA max_page_count = 1")
    with pytest.raises(sb.StorageError, match="disk is full"):
        experiment.observe_many(None, STEAK)
    if "://" in database:
        execute(database, "DROP FUNCTION f CASCADE")
    assert_intact(experiment)


def test_a_locked_database_refuses_writers_and_serves_readers(experiment, database):
    with connect(database) as other:
        other.execute("BEGIN")
        other.execute("UPDATE sidebandit_states SET asked = asked")
        with pytest.raises(sb.StorageError, match="stayed locked"):
            experiment.ask()
        assert experiment.status().told == 1
        other.execute("ROLLBACK")
    assert_intact(experiment)


def test_a_read_only_database(experiment, database):
    on_its_connection(
        experiment, "SET default_transaction_read_only = on" if "://" in database else "PRAGMA query_only = 1"
    )
    assert experiment.status().told == 1
    with pytest.raises(sb.StorageError, match="read-only"):
        experiment.ask()
    assert_intact(experiment)


def test_a_newer_schema(experiment, database):
    execute(database, f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    for call in (lambda: sb.Experiment.open(database, "steak"), lambda: sb.Experiment.create(database, "y", STOCK)):
        with pytest.raises(sb.InputError, match=f"schema version 99; this release reads up to {REVISIONS[-1]}"):
            call()
    assert_intact(experiment)


def test_a_state_that_does_not_fit_is_rebuilt_from_the_log(experiment, database):
    before = experiment.status().estimates
    execute(database, "UPDATE sidebandit_states SET memory = " + ("'x'" if "://" in database else "x'00'"))
    reopened = sb.Experiment.open(database, "steak")
    assert reopened.ask().id == 2
    assert reopened.status().estimates.equals(before)


def test_the_migrations_give_the_declared_tables(experiment):
    with experiment._log.database.transaction(write=False) as connection:
        assert not compare_metadata(
            MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}), metadata
        )


def test_a_server_restart_and_a_lost_connection(server):
    class Cutting(sb.policies.UCB):
        def plan(self, *arguments):
            super().plan(*arguments)
            server.stop()

    experiment = sb.Experiment.create(database := server.new_database(), "steak", STOCK)
    experiment.tell(experiment.ask().id, 3)
    with pytest.raises(sb.StorageError, match="connection was lost"):
        sb.Experiment.create(database, "cut", STOCK, Cutting()).ask()
    try:
        with pytest.raises(sb.StorageError, match="check that it runs"):
            pickle.loads(pickle.dumps(experiment))
    finally:
        server.start()
    assert experiment.status().told == 1
    assert sb.Experiment.open(database, "cut", policy=Cutting()).status().asked == 0
    assert_intact(experiment)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:{password}x@127.0.0.1:{port}/postgres",
        "postgresql://tester:{password}@127.0.0.1:{port}/absent",
        "postgresql://tester@127.0.0.1:{port}/postgres?password={password}",
        "postgresql://tester:a@{password}@127.0.0.1:{port}/postgres",
        "postgresql:/tester:{password}@127.0.0.1",
        "postgresql://tester:{password}",
        "mysql://tester:{password}@127.0.0.1/x",
        "tester:{password}@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{port}/postgres?user=tester&password=a@{password}",
        "postgresql://tester@127.0.0.1:{port}/postgres?password=a&{password}=b",
        "postgresql://tester:{password}@127.0.0.1:{port}/postgres?port=x",
        "host=127.0.0.1 port={port} dbname=absent user=tester password={password}",
        "host=127.0.0.1 port={port} user=tester password = 'a \\' {password}'",
        "host=127.0.0.1 port={port} password='a user={password}",
        "host=127.0.0.1 port={port} password=a {password}",
        "host=127.0.0.1 port={port} dbname=a,password={password}",
        "Server=127.0.0.1;Password={password}",
    ],
)
def test_a_password_is_never_shown(server, url):
    with pytest.raises((sb.InputError, sb.StorageError)) as raised:
        sb.Experiment.open(url := url.format(password=PASSWORD, port=server.port), "x")
    assert PASSWORD not in without_secrets(url) + without_secrets(f"--database={url}")
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("postgresql://u:a/b?c@h/d", {"user": "u", "password": "a/b?c", "host": "h", "dbname": "d"}),
        ("postgresql://[::1]:1,b/d", {"host": "::1,b", "port": "1,", "dbname": "d"}),
        ("postgresql://:1?host=::1", {"host": "::1", "port": "1"}),
        ("host=h prepare_threshold=none dbname='a b'", {"host": "h", "dbname": "a b", "prepare_threshold": "none"}),
    ],
)
def test_an_address_becomes_libpq_s_options(text, options):
    assert parse_address(text).url.query == options


def test_a_misspelt_option_is_named():
    with pytest.raises(sb.InputError, match='no such option "sslmod"'):
        parse_address("postgresql://h/d?sslmod=require")


@pytest.mark.parametrize("text", ["a@b.db", "C:\\a@b.db", "--seed=3", "ids:anytime=true", "postgresql://a@b:1,c:2/d"])
def test_an_argument_without_a_secret_is_kept(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "form",
    [
        "host=127.0.0.1 port = {port} dbname='{name}' user=tester password={password}",
        "postgresql://tester:{password}@127.0.0.1:{closed},127.0.0.1:{port}/{name}",
        "postgresql://tester:{password}@/{name}?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
        "postgresql://tester:{password}@{escaped}:{port}/{name}",
        "postgres:///{name}?host={folder}&port={port}&user=tester&password={password}",
    ],
)
def test_each_form_of_address_reaches_the_server(server, form):
    name, escaped = server.new_database().rpartition("/")[2], quote(str(server.folder), safe="")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        parts = {"port": server.port, "closed": held.getsockname()[1], "folder": server.folder, "escaped": escaped}
        with sb.Experiment.create(form.format(name=name, password=PASSWORD, **parts), "x", STOCK) as experiment:
            assert pickle.loads(pickle.dumps(experiment)).ask().id == 1
    assert PASSWORD not in repr(experiment)
    assert sb.Experiment.names(server.url(name)) == ["x"]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")])
def test_an_administrators_settings_are_never_weakened(server, given, used):
    options = f"?options=-csynchronous_commit%3D{given}&connect_timeout=33&prepare_threshold=none"
    with sb.Experiment.create(server.new_database() + options, "x", STOCK) as experiment:
        assert [experiment.ask().id for _ in range(9)][-1] == 9
        with experiment._log.database.transaction(write=True) as connection:
            assert connection.scalar(sa.text("SHOW synchronous_commit")) == used
            assert connection.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements")) == 0
            assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "33"


def test_other_encodings(server):
    plain, latin = (server.new_database(f"ENCODING {x} LOCALE 'C' TEMPLATE template0") for x in ("SQL_ASCII", "LATIN1"))
    for database, name in ((plain, "寿司"), (latin, "crème")):
        sb.Experiment.create(database, name, STOCK).close()
        assert (sb.Experiment.names(database), sb.Experiment.open(database, name).ask().id) == ([name], 1)
    with pytest.raises(sb.InputError, match="encoding lacks a character"):
        sb.Experiment.create(latin, "寿司", STOCK)


def test_a_missing_privilege_names_the_grant(server):
    execute(database := server.new_database(), f"CREATE USER guest PASSWORD '{PASSWORD}'")
    execute(database, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(sb.StorageError, match="GRANT CREATE"):
        sb.Experiment.create(database.replace("tester", "guest"), "x", STOCK)


def test_threads_on_a_locked_database_wait_side_by_side(experiment, database):
    shared, start = sb.Experiment.open(database, "steak", timeout=0.5), threading.Barrier(12)

    def seconds_to_fail(_):
        start.wait()
        began = time.monotonic()
        with pytest.raises(sb.StorageError, match="stayed locked"):
            shared.ask()
        return time.monotonic() - began

    with connect(database) as other, ThreadPoolExecutor(12) as pool:
        other.execute("BEGIN")
        other.execute("UPDATE sidebandit_states SET asked = asked")
        waits = list(pool.map(seconds_to_fail, range(12)))
        other.execute("ROLLBACK")
    assert 0.4 < min(waits) <= max(waits) < 6 * min(waits)  # one after another, it is 12 times
    assert_intact(shared)


def test_a_vacuumed_copy_gets_its_write_ahead_log_back(tmp_path):
    sb.Experiment.create(path := tmp_path / "shop.db", "steak", STOCK).close()
    execute(str(path), f"VACUUM INTO '{(copy := str(tmp_path / 'copy.db'))}'")
    with sb.Experiment.open(copy, "steak") as experiment, connect(copy) as other:
        experiment.ask()
        other.execute("SELECT * FROM sidebandit_states").fetchall()
        assert other.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@contextmanager
def bound_by_permissions():
    if is_root := os.geteuid() == 0:
        os.setresuid(65534, 65534, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o444, 0o555), (0o666, 0o555)])
def test_a_read_only_file_or_folder_is_read_and_left_as_it_was(file_mode, folder_mode):
    with tempfile.TemporaryDirectory() as folder:
        with sb.Experiment.create(path := Path(folder) / "shop.db", "steak", STOCK) as experiment:
            experiment.tell(experiment.ask().id, 3)
            experiment.status()
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        with bound_by_permissions():
            assert sb.Experiment.open(path, "steak").status().told == 1
            with pytest.raises(sb.StorageError, match="read-only"):
                experiment.ask()
        assert list(path.parent.iterdir()) == [path]


def test_postgresql_without_its_driver_names_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(sb.InputError, match=r"psycopg\[binary\]"):
        sb.Experiment.open(server.url("postgres"), "x")


@pytest.mark.parametrize("kept", [0, 50, 4096, 8192, -4096, -512, -1])
def test_a_truncated_file(tmp_path, kept):
    with sb.Experiment.create(path := tmp_path / "shop.db", "steak", STOCK) as experiment:
        experiment.observe_many(None, STEAK[:200])
    path.write_bytes(content := path.read_bytes()[:kept])
    with pytest.raises(sb.InputError, match=r"cut short|no database"):
        sb.Experiment.open(path, "steak").ask()
    assert path.read_bytes() == content


def test_a_file_that_is_not_ours_is_left_alone(tmp_path):
    execute(str(tmp_path / "other.db"), "CREATE TABLE customers (name)")
    (tmp_path / "notes.txt").write_text("x" * 4096)
    for path in (files := sorted(tmp_path.iterdir())):
        before = path.read_bytes()
        for call in (sb.Experiment.open, lambda *where: sb.Experiment.create(*where, STOCK)):
            with pytest.raises(sb.InputError, match="no database of sidebandit's"):
                call(path, "steak")
        assert path.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == files


def test_a_mistyped_path_or_a_refused_definition_creates_nothing(tmp_path):
    with pytest.raises(sb.InputError, match="no such database"):
        sb.Experiment.open(tmp_path / "shp.db", "steak")
    with pytest.raises(sb.InputError, match="no such folder"):
        sb.Experiment.create(tmp_path / "absent" / "shop.db", "steak", STOCK)
    with pytest.raises(sb.InputError, match="needs bounds"):
        sb.Experiment.create(tmp_path / "shop.db", "steak", sb.Feedback.full(2), "elimination")
    assert not list(tmp_path.iterdir())
