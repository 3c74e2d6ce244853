"""A real browser on a real server. A visit fails on an error in the console, or on a request to anywhere else."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager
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
    with browser.new_context(base_url=address, viewport={"width": width, "height": 800}, locale=locale) as context:
        context.set_default_timeout(PATIENCE)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("request", lambda request: requests.append(request.url))
        yield context.new_page()
    assert [error for error in errors if not any(part in error for part in expected)] == []
    assert [url for url in requests if not url.startswith((f"{address}/", "data:", "blob:"))] == []


def drop(page, name, text, onto="body"):
    page.locator(onto).evaluate(_DROP, [name, text])


def check_layout(page, name):
    """Nothing sticks out sideways, and each field has a label. SIDEBANDIT_SCREENSHOTS names a folder for pictures."""
    width = page.viewport_size["width"]
    if folder := os.environ.get("SIDEBANDIT_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    unnamed = "fields => fields.filter(each => !each.labels.length && !each.ariaLabel).map(each => each.outerHTML)"
    assert page.locator("input:visible, select:visible, textarea:visible").evaluate_all(unnamed) == []
