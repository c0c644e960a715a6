"""The manual's ways of serving to others."""

import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from clinml.storage.library import Library
from tests.browser.driver import wait_for_port
from tests.support import SAMPLE, commands, free_port, manual

NAME = "clinml.localhost"  # browsers take this for loopback, and clinml for a host name like any other


def options(containing):
    ((_, _, *words),) = commands(manual("install.md", containing).replace("clinml.example.org", NAME))
    return words


@pytest.fixture
def nginx(tmp_path):
    if not shutil.which("nginx"):
        pytest.skip("nginx is not on the PATH")
    outer, inner = free_port(), free_port()
    location = manual("install.md", "proxy_pass").replace("8501", str(inner))
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{outer}; {location} }} }}"
    )
    process = subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
    wait_for_port(outer, process)
    yield SimpleNamespace(url=f"http://{NAME}:{outer}/", inner=inner)
    process.kill()
    process.wait()


def shows_only_a_visitors_work(user):
    user.upload(SAMPLE)
    user.see("2,000 rows")
    user.go("Saved studies")
    user.see("On this shared server")
    whole = user.page.inner_text("body")
    return "This server is shared" in whole and "host's own" not in whole


def test_behind_nginx(serve, visit, nginx, study, home):
    Library(home).add(replace(study, name="The host's own"))
    serve(*options("--shared"), "--port", str(nginx.inner), port=nginx.inner)
    assert shows_only_a_visitors_work(visit(nginx, with_token=False))


def test_under_a_host_name(serve, visit, study, home):
    """A test never listens beyond loopback, so the address is replaced."""
    Library(home).add(replace(study, name="The host's own"))
    server = serve(*options("--address"), "--address", "127.0.0.1")
    assert shows_only_a_visitors_work(visit(SimpleNamespace(url=f"http://{NAME}:{server.port}/"), with_token=False))
