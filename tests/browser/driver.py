"""Start the dashboard, and use it in Chromium as a person would. The screenshots and benchmarks use this too."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from clinml.ui.text import literal
from tests.support import free_port

PATIENCE = int(os.environ.get("CLINML_PATIENCE", 180_000))  # milliseconds
expect.set_options(timeout=PATIENCE)
_LOCAL = ("127.0.0.1", "localhost", "clinml.localhost", None)


def wait_for_port(port, process):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.1)
    raise RuntimeError(f"Nothing came up on port {port}")


@contextmanager
def launch_chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"), args=quiet
        )
        yield browser
        browser.close()


class Server:
    """``command`` is what starts it, up to the port. CLINML_COMMAND names another installation's ``clinml``."""

    def __init__(self, *arguments, home, cwd, command=None, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        program = os.environ.get("CLINML_COMMAND") or Path(sys.executable).with_name("clinml")
        self._log = Path(tempfile.mkdtemp()) / "server.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*(command or [program, "app", "--no-browser", "--port"]), str(self.port), *arguments],
                cwd=cwd,
                env=os.environ | {"CLINML_HOME": str(home)},
                stdout=log,
                stderr=log,
            )
        wait_for_port(self.port, self.process)

    def log(self):
        return self._log.read_text()

    def stop(self):
        self.process.kill()
        self.process.wait()


class Visit:
    def __init__(self, browser, url, width=1366, height=900, **options):
        self.page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.outside = []
        self.page.route(lambda address: urlsplit(address).hostname not in _LOCAL, self._refuse)
        self.main = self.page.get_by_test_id("stMain")
        self.page.goto(url)
        expect(self.main.locator("h1")).to_be_visible()
        self.settle()

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def settle(self):
        """Wait until the page's script has run, and fail if clinml itself has failed."""
        self.page.wait_for_timeout(350)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        assert "Something went wrong" not in self.text()
        assert not self.page.get_by_test_id("stException").count()

    def finish(self):
        """Wait for background work too."""
        self.settle()
        expect(self.main.get_by_role("button", name="Cancel")).to_have_count(0)
        self.settle()

    def text(self):
        return self.main.inner_text().replace("\u2060", "")

    def see(self, words):
        expect(self.main).to_contain_text(words)
        self.settle()

    def answer(self):
        expect(self.main.locator(".answer")).to_be_visible()
        return self.main.locator(".answer").inner_text()

    def see_answer(self, words):
        expect(self.main.locator(".answer")).to_contain_text(words)
        self.settle()

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title, exact=True).click()
        expect(self.main.locator("h1")).to_have_text(title)
        self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name).locator("visible=true").first.click()
        self.settle()

    def view(self, name):
        self.main.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()
        self.settle()

    def unfold(self, label):
        self.main.locator("summary", has_text=label).click()
        self.page.wait_for_timeout(400)
        self.settle()

    def choose(self, label, *options):
        for option in options:
            box = self.main.get_by_role("combobox", name=re.compile(f"(^|\\. ){re.escape(label)}$"))
            box.click()
            box.fill(option)
            self.page.get_by_role("option", name=option, exact=True).click()
            self.main.locator("h1").click(force=True)  # closes the list
            self.settle()

    def field(self, label):
        return self.main.get_by_role("textbox", name=literal(label), exact=True)

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")
        self.settle()

    def upload(self, path, label=""):
        uploader = self.main.get_by_test_id("stFileUploader").filter(has_text=label).first
        uploader.locator("input[type=file]").set_input_files(path)
        self.page.wait_for_timeout(700)
        self.settle()

    def download(self, name, path):
        with self.page.expect_download(timeout=PATIENCE) as download:
            self.main.get_by_role("button", name=name).locator("visible=true").click()
        download.value.save_as(path)
        return Path(path)

    def train(self):
        self.click("Train and test")
        expect(self.main.locator("h1")).to_have_text("Results")
        self.finish()

    def screenshot(self, path, whole=True):
        """With ``whole``, the window is made as tall as the page."""
        size = self.page.viewport_size
        if whole:
            height = self.page.get_by_test_id("stMainBlockContainer").bounding_box()["height"]
            self.page.set_viewport_size({**size, "height": max(size["height"], int(height))})
        self.page.mouse.move(0, 0)
        expect(self.page.get_by_test_id("stSkeleton")).to_have_count(0)
        self.page.wait_for_timeout(900)
        self.page.screenshot(path=path)
        self.page.set_viewport_size(size)
