"""Who may call, from where, and with how much."""

import html
import logging
import re
import time
from types import SimpleNamespace
from urllib.parse import urljoin

import httpx2 as httpx
import postgres
import pytest
from fastapi.testclient import TestClient
from support import ROOT, free_port, missing

from sidebandit.errors import StorageError
from sidebandit.server import login
from sidebandit.server.app import create_app
from sidebandit.server.settings import MOST_BODY_BYTES, MOST_UPLOAD_BYTES, Settings

ALL, TOKEN = "/api/experiments", "a-long-and-secret-token"
NEW = {"name": "x", "actions": ["a", "b"], "policy": "thompson"}


def client_of(database, token=None, hosts=(), base_url="http://localhost", **options):
    app = create_app(Settings(str(database), token, hosts))
    return TestClient(app, base_url=base_url, follow_redirects=False, **options)


def log_in(client):
    return client.post("/login", data={"token": TOKEN}).cookies[login.COOKIE]


def status_with(cookie, database, token=TOKEN):
    """From a new app, as after a restart or on another worker."""
    return client_of(database, token).get(ALL, headers={"cookie": f"sidebandit={cookie}"}).status_code


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each delay for a token, which is left out."""
    seconds = []

    async def sleep(delay):
        seconds.append(delay)

    monkeypatch.setattr(login, "asyncio", SimpleNamespace(sleep=sleep))
    return seconds


@pytest.fixture
def guarded(tmp_path):
    with client_of(tmp_path / "shop.db", TOKEN) as client:
        yield client


def test_without_a_token_the_host_must_be_this_machine(client):
    for host in ("localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:8000"):
        assert client.get(ALL, headers={"host": host}).status_code == 200
    for host in ("site.example", "localhost.site.example", "127.0.0.1.example", "site.example@localhost", ""):
        assert client.get(ALL, headers={"host": host}).status_code == 403


def test_another_sites_page_can_link_and_no_more(client):
    foreign = [{"origin": each} for each in ("http://site.example", "null", "http://localhost:81")]
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    for headers in (*foreign, {"sec-fetch-site": "same-site"}, link):
        assert client.post(ALL, json=NEW, headers=headers).status_code == 403
        assert client.get(ALL, headers=headers).status_code == 403
    assert client.get("/openapi.json", headers=link).status_code == 200
    own = {"origin": "http://localhost", "sec-fetch-site": "same-origin"}
    assert client.post(ALL, json=NEW, headers=own).status_code == 201


def test_with_a_token_all_but_the_health_check_needs_it(guarded, caplog):
    caplog.set_level(logging.INFO, "sidebandit.server")
    assert guarded.get("/healthz").json() == {"status": "ok"}
    for path in ("/", ALL, "/openapi.json", "/static/style.css", "/healthz/", "/nothing", f"{ALL}?token={TOKEN}"):
        assert guarded.get(path).status_code == 401
    for header in (TOKEN, "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()):
        assert guarded.post(ALL, json=NEW, headers={"authorization": header}).status_code == 401
    headers = {"authorization": f"bearer {TOKEN}"}
    assert guarded.get(ALL, headers=headers).json() == {"experiments": []}
    guarded.get("/a%0Aforged")
    assert "GET /api/experiments 200" in caplog.text
    assert "GET /a%0Aforged 401" in caplog.text
    assert TOKEN not in caplog.text


def test_a_login_holds_on_any_worker_until_it_expires_or_the_token_changes(guarded, tmp_path, monkeypatch):
    page = guarded.get("/experiments", headers={"accept": "text/html"})
    assert (page.status_code, 'name="then" value="/experiments"' in page.text) == (401, True)
    wrong = guarded.post("/login", data={"token": "guess", "then": '"><b>'})
    assert (wrong.status_code, "set-cookie" in wrong.headers, '"><b>' in wrong.text) == (401, False, False)
    for then, place in [("//site.example", "./"), ("/\\site.example", "./"), ("/experiments", "./experiments")]:
        reply = guarded.post("/login", data={"token": TOKEN, "then": then})
        assert reply.headers["location"] == place
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert "SameSite=lax" in reply.headers["set-cookie"]
    assert TOKEN not in (cookie := guarded.cookies[login.COOKIE])

    database = tmp_path / "shop.db"
    assert status_with(cookie, database) == 200
    assert status_with(cookie, database, "another") == status_with(f"9{cookie}", database) == 401
    assert guarded.post(ALL, json=NEW, headers={"origin": "http://site.example"}).status_code == 403
    later = time.time() + login.LIFETIME + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert status_with(cookie, database) == 401


def test_logging_out_ends_that_login_everywhere_and_no_other(guarded, tmp_path):
    database = tmp_path / "shop.db"
    other = log_in(guarded)
    cookie = log_in(guarded)
    assert guarded.post("/logout").status_code == 303
    assert not guarded.cookies
    assert guarded.get(ALL, headers={"cookie": f"sidebandit={cookie}"}).status_code == 401
    assert [status_with(cookie, database), status_with(other, database)] == [401, 200]
    assert status_with(f"{other}; sidebandit=of-a-server-at-a-shorter-prefix", database) == 200
    database.rename(tmp_path / "away.db")
    assert guarded.get("/", headers={"cookie": f"sidebandit={cookie}"}).status_code == 503


def test_a_logout_that_cannot_be_stored_says_so(guarded, monkeypatch):
    def refuse(*_):
        raise StorageError("The database is read-only.")

    log_in(guarded)
    monkeypatch.setattr(login, "end_login", refuse)
    reply = guarded.post("/logout")
    assert (reply.status_code, "a copy of its cookie would work" in reply.text) == (503, True)
    assert not guarded.cookies


def test_every_kind_of_guess_waits_and_the_right_token_is_never_refused(guarded, waits):
    right = {"authorization": f"Bearer {TOKEN}"}
    assert guarded.get(ALL).status_code == 401
    assert guarded.get(ALL, headers=right).status_code == 200
    assert waits == []
    guarded.get(ALL, headers={"authorization": "Bearer guess"})
    guarded.get(ALL, headers={"cookie": f"sidebandit={login.new_cookie('guess')}"})
    guarded.post("/login", data={"token": "guess"})
    assert guarded.get(ALL, headers=right).status_code == 200
    assert waits == [1, 1, 1]

    async def from_elsewhere(scope, receive, send):
        await guarded.app(scope | {"client": ("192.0.2.7", 1)}, receive, send)

    # From an address that may be the guesser's, a quick reply would give the token away.
    newcomer = TestClient(from_elsewhere, base_url="http://localhost")
    assert [newcomer.get(ALL, headers=right).status_code for _ in range(3)] == [200] * 3
    assert waits == [1, 1, 1, 1]


def test_with_a_token_the_host_must_be_allowed_or_the_servers_own_address(tmp_path):
    right = {"authorization": f"Bearer {TOKEN}"}
    with client_of(tmp_path / "shop.db", TOKEN, ("shop.example",), "http://192.0.2.1", headers=right) as client:
        for host in ("shop.example", "SHOP.example.:8443", "localhost:8000", "192.0.2.1:8000"):
            assert client.get(ALL, headers={"host": host}).status_code == 200
        for host in ("site.example", "shop.example.site.example", "a.shop.example", "192.0.2.2"):
            reply = client.get(ALL, headers={"host": host})
            assert (reply.status_code, "--allow-host" in reply.text) == (403, True)


@pytest.mark.parametrize(
    ("token", "host", "origin", "site", "status"),
    [
        (TOKEN, "shop.example", "http://shop.example:8080", None, 200),
        (TOKEN, "shop.example", "https://shop.example:8443", "same-origin", 200),
        (TOKEN, "shop.example:443", "https://shop.example", "same-origin", 200),
        (None, "localhost", "http://localhost:8080", "same-origin", 200),
        (None, "localhost", "http://localhost:8080", "same-site", 403),
        (TOKEN, "shop.example", "https://shop.example:8443", "same-site", 403),
        (TOKEN, "shop.example:8080", "http://shop.example:8081", None, 403),
        (TOKEN, "shop.example", "http://site.example:8080", None, 403),
    ],
)
def test_a_proxy_may_leave_the_port_out_of_the_host(tmp_path, token, host, origin, site, status):
    headers = {"authorization": f"Bearer {TOKEN}", "host": host, "origin": origin}
    if site:
        headers["sec-fetch-site"] = site
    client = client_of(tmp_path / "shop.db", token, ("shop.example",))
    assert client.get("/static/style.css", headers=headers).status_code == status


@pytest.mark.parametrize("address", ["", "experiments?name=a%2Fb+%C3%A9&context=x%3D1", "a/b/c?d"])
def test_a_login_leads_back_to_the_whole_address_under_any_prefix(guarded, address):
    public = "https://shop.example/prefix/"
    page = guarded.get(f"/{address}", headers={"accept": "text/html"}).text
    links = {urljoin(public + address, each) for each in re.findall(r'(?:href|action)="([^#d][^"]*)"', page)}
    assert links == {public + page for page in ("", "shops", "experiments", "evaluate", "login")}
    then = html.unescape(re.search(r'name="then" value="(.*?)"', page)[1])
    reply = guarded.post("/login", data={"token": TOKEN, "then": then})
    assert urljoin(f"{public}login", reply.headers["location"]) == public + address
    assert "path=" not in reply.headers["set-cookie"].lower()


def test_no_page_or_script_has_an_address_that_would_leave_a_prefix():
    for file in (ROOT / "src/sidebandit/server/pages").rglob("*"):
        if file.suffix in (".html", ".js", ".css"):
            assert not re.findall(
                r"""(?:href|src|action)=["']/.*|(?<!startswith\()["'`(]/(?:api|static|orders|exp).*""", file.read_text()
            )


def test_head_is_answered_as_get_is(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        for path in ("/healthz", "/experiments", ALL, "/static/style.css", "/nothing", "/api/plan"):
            head = client.head(path)
            got = client.get(path)  # on the same connection, which a body after HEAD would spoil
            assert (head.status_code, int(head.headers["content-length"])) == (got.status_code, len(got.content))


def test_sizes_are_limited_whether_they_are_stated_or_not(client):
    body, form = b'{"name": "x", "actions": [1, 2]}', {"content-type": "multipart/form-data; boundary=b"}
    large = body.ljust(MOST_BODY_BYTES + 1)
    for reply in (
        client.post(ALL, content=large),
        client.post(ALL, content=iter([large])),
        client.post(ALL, content=large, headers=form),
    ):
        assert (reply.status_code, "4 MB" in reply.json()["error"]) == (413, True)
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    reply = client.post(f"{ALL}/x/imports", content=iter([start, bytes(MOST_UPLOAD_BYTES)]), headers=form)
    assert (reply.status_code, "50 MB" in reply.json()["error"]) == (413, True)
    assert client.post(ALL, content=large[:-1]).status_code == 201


def test_every_reply_has_the_security_headers_and_a_crash_shows_nothing(tmp_path, monkeypatch):
    with client_of(tmp_path / "shop.db", raise_server_exceptions=False) as client:
        monkeypatch.setattr("sidebandit.Experiment.names", lambda _: {}["private detail"])
        replies = [client.get(path) for path in ("/static/style.css", "/nothing", ALL)]
    assert [each.status_code for each in replies] == [200, 404, 500]
    assert "private" not in replies[-1].json()["error"]
    for reply in replies:
        assert reply.headers["content-security-policy"].startswith("default-src 'self';")
        assert reply.headers["x-content-type-options"] == "nosniff"


def test_a_file_that_is_gone_is_no_fault_of_the_clients(client, tmp_path):
    (tmp_path / "shop.db").rename(tmp_path / "away.db")
    for reply in (client.get("/healthz"), client.post(f"{ALL}/x/decisions")):
        assert (reply.status_code, tmp_path.name in reply.text) == (503, False)
    (tmp_path / "away.db").rename(tmp_path / "shop.db")
    assert client.get("/healthz").status_code == 200


def test_a_logout_holds_on_postgresql():
    if not postgres.PROGRAMS:
        missing("PostgreSQL")
    with postgres.Server(free_port()) as database, client_of(database.url("postgres"), TOKEN) as client:
        cookie = log_in(client)
        assert status_with(cookie, database.url("postgres")) == 200
        client.post("/logout")
        assert status_with(cookie, database.url("postgres")) == 401


def test_a_database_that_is_down_is_503_until_it_is_back():
    if not postgres.PROGRAMS:
        missing("PostgreSQL")
    with postgres.Server(free_port()) as database, client_of(database.url("postgres")) as client:
        client.post(ALL, json=NEW)
        assert client.post(f"{ALL}/x/asks", json={"asks": [{"key": 1}, {"available": ["c"]}]}).status_code == 400
        first = client.post(f"{ALL}/x/asks", json={"asks": [{"key": 2}, {"key": 2}]}).json()["decisions"]
        database.stop()
        replies = [client.post(f"{ALL}/x/decisions"), client.get("/healthz"), client.post(ALL, json=NEW)]
        database.start()
        for reply in replies:
            assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
            assert not any(each in reply.text for each in (postgres.PASSWORD, "tester", str(database.port)))
        assert first == [client.post(f"{ALL}/x/decisions", json={"key": 2}).json()] * 2
        assert client.put(f"{ALL}/x/decisions/1", json={"readings": {}}).status_code == 200
        assert [client.get(f"{ALL}/x").json()[count] for count in ("asked", "told")] == [1, 1]
