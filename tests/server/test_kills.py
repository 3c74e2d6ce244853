import postgres
import pytest
from server.kills import shops_survive_kills, survive_kills
from support import free_port, missing


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "shop.db"
        return
    if not postgres.PROGRAMS:
        missing("PostgreSQL")
    with postgres.Server(free_port()) as running:
        yield running.new_database()


def test_what_a_killed_server_acknowledged_is_stored_once(database):
    assert survive_kills(database, free_port(), kills=2).cut_off >= 2


def test_uploads_and_confirmations_that_a_killed_server_acknowledged_are_stored_once(database):
    assert shops_survive_kills(database, free_port(), kills=4).cut_off >= 4
