"""A real browser on a real server. A visit fails on an error in the console, or on a request to anywhere else."""

import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import uvicorn
from playwright.sync_api import expect, sync_playwright
from support import missing

from sidebandit.server.app import create_app
from sidebandit.server.settings import Settings

DESKTOP, PHONE = 1100, 360
PATIENCE = 30_000  # milliseconds
_DROP = """(target, [name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@contextmanager
def chromium():
    """Keep it to a module's tests: while Playwright runs, nothing else in the thread can start an event loop."""
    if not shutil.which("chromium"):
        missing("Chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def serving(database, token=None):
    """A server's `url` and `database`. It runs in a thread, since a process would spend seconds on its imports."""
    server = uvicorn.Server(uvicorn.Config(create_app(Settings(str(database), token)), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield SimpleNamespace(url=address, database=str(database))
        finally:
            server.should_exit = True
            thread.join(PATIENCE / 1000)
    assert not thread.is_alive()


@contextmanager
def visiting(browser, address, width=DESKTOP, expected=(), locale="en-GB"):
    """A page with no cookies. `expected` has parts of the console's errors that the test provokes, such as "422"."""
    errors, requests = [], []
    size = {"width": width, "height": 800}
    is_proxied = address.startswith("https:")  # with a certificate of the test's own
    with browser.new_context(base_url=address, viewport=size, locale=locale, ignore_https_errors=is_proxied) as context:
        context.set_default_timeout(PATIENCE)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page()
    assert [error for error in errors if not any(part in error for part in expected)] == []
    assert [url for url in requests if not url.startswith((f"{address}/", "data:", "blob:"))] == []


def drop(page, name, text, onto="body"):
    page.locator(onto).evaluate(_DROP, [name, text])


def drag_in(page, path):
    """Through the browser's own input, as from a file manager. It drops only where the page accepts the drag."""
    session = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 150, "y": 300, "data": dragged})
    session.detach()


@contextmanager
def behind_tls(address, folder):
    """The address of a proxy on loopback that ends TLS, and tells the server nothing of it."""
    pem = folder / "proxy.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    behind = ("127.0.0.1", int(address.rpartition(":")[2]))

    def relay(plain, *_):
        with suppress(OSError), tls.wrap_socket(plain, True) as outer, socket.create_connection(behind) as inner:
            while True:
                source = select.select([outer, inner], [], [])[0][0]
                piece = source.recv(1 << 16)  # more than a TLS record, so none is left half read
                if not piece:
                    return
                (inner if source is outer else outer).sendall(piece)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()


def check_layout(page, name):
    """Nothing sticks out sideways, and each field has a label. SIDEBANDIT_SCREENSHOTS names a folder for pictures."""
    width = page.viewport_size["width"]
    if folder := os.environ.get("SIDEBANDIT_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    unnamed = "fields => fields.filter(each => !each.labels.length && !each.ariaLabel).map(each => each.outerHTML)"
    assert page.locator("input:visible, select:visible, textarea:visible").evaluate_all(unnamed) == []
