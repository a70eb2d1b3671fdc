"""Chromium on the built site, served as Pages would. Run this file to get a browser."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest
from built_site import PHONE, SITE
from playwright.sync_api import Error, expect, sync_playwright

NAMES = [
    "chromium",
    "google-chrome",
    "google-chrome-stable",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
PATIENCE = 180_000  # milliseconds; only a failing test, or a very busy machine, waits this long
LOCAL = ("127.0.0.1", None)  # a data: address has no host
THIS_MACHINE_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
ADVICE = """\
The browser tests need Chromium, and it could not be fetched. Do one of these:
  on Debian:   sudo apt-get install chromium
  anywhere:    .venv/bin/playwright install --with-deps chromium
  or name a Chrome or Chromium that you have:   make test CHROMIUM=/path/to/chrome"""


def launch(playwright):
    """The browser that $CHROMIUM names, or else the first that starts, with Playwright's last."""
    options = ["--disable-gpu", "--disable-quic", "--no-proxy-server", THIS_MACHINE_ONLY]
    start = partial(playwright.chromium.launch, args=options)
    if named := os.environ.get("CHROMIUM"):
        return start(executable_path=shutil.which(named) or named)
    for path in filter(None, map(shutil.which, NAMES)):
        with suppress(Error):  # Ubuntu's is only a stub until its snap is installed
            return start(executable_path=path)
    return start()


def failure_to_start():
    with sync_playwright() as playwright:
        try:
            launch(playwright).close()
        except Error as error:
            return error.message.splitlines()[0]
    return ""


def installers():
    """The ways to get a browser here, each a list of commands. Only root can use the system's."""
    playwright = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    if shutil.which("apt-get") and os.geteuid() == 0:
        install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", "chromium"]
        return [[["apt-get", "update", "-qq"], install], [[*playwright, "--with-deps"]]]
    return [[playwright]]


def get_browser():
    """Install a browser unless one starts. A browser that the user named is never replaced."""
    failure = failure_to_start()
    for commands in [] if os.environ.get("CHROMIUM") else installers():
        if not failure:
            break
        for command in commands:
            print("Fetching a browser for the tests:", *command, flush=True)
            subprocess.run(command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
        failure = failure_to_start()
    if failure:
        sys.exit(f"{failure}\n{ADVICE}")


class QuietHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # a new connection per file overflows the server's short queue

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def new_visitor():
    """A function that opens a browser with nothing saved, on a phone's screen."""
    assert SITE.is_dir(), "build the site first, with `make book`"
    expect.set_options(timeout=PATIENCE)
    # One folder down, as a project's Pages are, so that a link from the root would break.
    handler = partial(QuietHandler, directory=SITE.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
        browser = launch(playwright)

        def visitor(**options):
            context = browser.new_context(base_url=home, viewport=PHONE, has_touch=True, **options)
            context.set_default_timeout(PATIENCE)
            return context

        yield visitor
        server.shutdown()


@pytest.fixture
def tab(new_visitor):
    """A tab that fails its test on a console error, a missing file or a call to another host."""
    with new_visitor() as visitor:
        tab, faults = visitor.new_page(), []
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
        visitor.on("request", lambda r: urlsplit(r.url).hostname in LOCAL or faults.append(r.url))
        yield tab
    assert not faults, faults


if __name__ == "__main__":
    get_browser()
