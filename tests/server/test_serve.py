"""The command, as a real process, and the docs' examples against it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import httpx2 as httpx
from serving import Serving
from support import ROOT


def test_the_docs_curl_examples_run_and_reply_as_shown(server, tmp_path):
    """A `json` block is part of the last reply before it."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/service.md").read_text(), re.MULTILINE | re.DOTALL)
    start = 'set -e; curl() { command curl --silent --show-error --fail-with-body --noproxy "*" "$@"; echo; }\n'
    for language, block in blocks:
        if language == "sh" and "curl " in block:
            assert block.count("curl ") == block.count("localhost:8000/")
            script = start + block.replace("localhost:8000/", f"{server.url}/")
            done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done
        elif language == "json":
            assert json.loads(block).items() <= json.loads(done.stdout.splitlines()[-1]).items()
    assert (tmp_path / "log.xlsx").read_bytes().startswith(b"PK")


def test_workers_finish_a_request_that_has_begun_and_stop_cleanly(tmp_path):
    token, body = "a-long-and-secret-token", b'{"name": "x", "actions": [1, 2]}'
    head = f"POST /api/experiments HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    with Serving(tmp_path / "shop.db", "--workers", "2", token=token) as server:
        assert httpx.get(f"{server.url}/api/experiments", trust_env=False).status_code == 401
        with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
            connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            os.killpg(server.process.pid, signal.SIGTERM)
            time.sleep(0.3)  # the workers look for a signal ten times a second
            connection.sendall(body)
            assert connection.recv(100).startswith(b"HTTP/1.1 201")
        assert server.process.wait(60) == 0
        assert "POST /api/experiments 201" in server.log()
        assert token not in server.log()


def test_refusals_to_start_leave_no_file(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("SIDEBANDIT_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = "serve", tmp_path / "shop.db", "--port", taken.getsockname()[1]
        assert "Set SIDEBANDIT_TOKEN" in cli(*serve, "--host", "0.0.0.0", code=2)
        assert "in use. Choose another --port" in cli(*serve, code=2)
        assert "Set SIDEBANDIT_TOKEN" in cli(*serve, "--allow-host", "shop.example", code=2)
        monkeypatch.setenv("SIDEBANDIT_TOKEN", "secret")
        assert "at least 16 characters" in cli(*serve, "--allow-host", "shop.example", code=2)
        for name in ("https://shop.example", "*", ".example", ""):
            assert "Give one whole name" in cli(*serve, "--allow-host", name, code=2)
        monkeypatch.setitem(sys.modules, "uvicorn", None)
        assert 'pip install ".[server]"' in cli(*serve, code=2)
    assert list(tmp_path.iterdir()) == []


def test_the_other_commands_do_not_import_the_server():
    code = "import sys, sidebandit.cli; sys.exit(bool({'fastapi', 'starlette', 'uvicorn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
