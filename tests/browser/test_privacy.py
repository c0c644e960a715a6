import re
import threading
from dataclasses import replace

import psutil
import pytest
from playwright.sync_api import expect

from clinml.storage.library import Library
from tests.browser.provider import Provider
from tests.support import free_port, patients, simulated

HOSTILE = [
    "![x](http://outside.invalid/a.png)",
    "<img src=//outside.invalid/b>",
    "WBC 10*9/L and 10*3",
    ":red[x] $a$ :smile: www.outside.invalid",
]


def shows_all(user, names):
    """In charts too, which are drawn after the page."""
    text = user.main.text_content().replace("\u2060", "")
    return all(name in text for name in names)


def train_quickly(user, path, outcome):
    user.upload(path)
    user.choose("Outcome column", outcome)
    if "not plain which label" in user.text():
        user.choose("Positive labels", HOSTILE[0])
    user.go("Design")
    user.choose("Method", "SMOTE-WENN with Extra Trees")
    user.train()


def test_it_listens_on_loopback_and_hostile_text_stays_text(serve, visit, home, tmp_path):
    frame = simulated(150).set_axis([*HOSTILE, "../y"], axis=1)
    frame["../y"] = frame["../y"].map({1: HOSTILE[0], 0: "other"})
    frame["**ward**"] = HOSTILE[:3] * 50
    frame.to_csv(tmp_path / "*a* [b](c).csv", index=False)
    server = serve()
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    user = visit(server)
    train_quickly(user, tmp_path / "*a* [b](c).csv", "../y")
    for page in ("Data", "Explore", "Results", "Synthetic data", "Explain", "Screen", "Report", "Saved studies"):
        user.go(page)
        user.finish()
        if page == "Screen":
            user.type(HOSTILE[2], "1")
            user.type(HOSTILE[1], "1")
            user.click("Screen this patient")
        if page in ("Explore", "Synthetic data", "Explain", "Screen"):
            user.until(lambda: shows_all(user, HOSTILE), f"the names on {page}")
        assert user.page.locator("img[src*=outside], a[href*=outside], .katex").count() == 0
    user.click("Rename")
    user.page.get_by_role("textbox", name="New name").fill(f"../../{HOSTILE[0]}")
    user.click("Save the name")
    user.until(lambda: shows_all(user, [f"../../{HOSTILE[0]}"]), "the new name")
    assert [path.parent.parent for path in tmp_path.rglob("study.json")] == [home]

    user.go("Data")
    (tmp_path / "empty.csv").touch()
    user.upload(tmp_path / "empty.csv")
    user.see("empty.csv is empty")
    user.see_answer("could not be read")
    user.click("Go back to it")
    user.see_answer("Ready: 150 rows")


@pytest.fixture
def hosts_study(study, home):
    Library(home).add(replace(study, name="The host's own"))
    return sorted(home.rglob("*"))


def test_two_visitors_see_only_their_own_work(serve, visit, home, hosts_study, tmp_path):
    server = serve("--shared")
    first, second = visit(server), visit(server)
    patients(150).to_csv(tmp_path / "first-visitor.csv", index=False)
    train_quickly(first, tmp_path / "first-visitor.csv", "dementia")
    first.see("first-visitor.csv")
    for page in ("Results", "Screen", "Saved studies", "Data"):
        second.go(page)
        whole = second.page.inner_text("body")
        assert not any(words in whole for words in ("first-visitor", "host's own", "saved study", "Open a folder"))
    second.click("Try it on a synthetic cohort")
    second.finish()
    second.see("2,000 synthetic patients")
    first.go("Screen")
    assert "synthetic" not in first.text()
    assert sorted(home.rglob("*")) == hosts_study


def test_a_proxy_in_front_hides_the_hosts_studies(serve, visit, hosts_study):
    server = serve()
    visit(server, "studies").see("host's own")
    outsider = visit(server, "studies", extra_http_headers={"X-Forwarded-For": "127.0.0.2"})
    outsider.see("On this shared server")
    assert "host's own" not in outsider.text()


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def signing_server(serve, provider, tmp_path):
    port, metadata = free_port(), f"{provider.url}/.well-known/openid-configuration"
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(
        f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\ncookie_secret = "{"test" * 12}"\n'
        f'client_id = "clinml"\nclient_secret = "test"\nserver_metadata_url = "{metadata}"\n'
    )
    return serve(port=port)


def sign_in(user, provider, subject):
    provider.subject = subject
    user.page.get_by_role("button", name="Sign in").click()
    expect(user.page.get_by_text(re.compile("Sign out|Your sign-in has expired"))).to_be_visible()
    user.settle()
    return user


def test_a_sign_in_keeps_the_study_in_a_private_folder(signing_server, visit, provider, home, hosts_study, tmp_path):
    patients(150).to_csv(tmp_path / "mine.csv", index=False)
    user = visit(signing_server)
    train_quickly(user, tmp_path / "mine.csv", "dementia")
    headline = user.answer()
    sign_in(user, provider, "../user-a").go("Results")
    user.see_answer(headline)
    for subject, answer in (("user-b", "Nothing is saved"), ("../user-a", "You have 1")):
        user = sign_in(visit(signing_server), provider, subject)
        user.go("Saved studies")
        user.see_answer(answer)
        assert "host's own" not in user.text()
    assert len(list(home.glob("users/*/*/study.json"))) == 1


def test_a_sign_in_expires(signing_server, visit, provider):
    provider.lifetime = 6
    user = sign_in(visit(signing_server), provider, "user-a")

    def is_turned_away():
        user.go("Saved studies")
        return "Your sign-in has expired" in user.text()

    user.until(is_turned_away, "the sign-in to expire")
    expect(user.page.get_by_role("button", name="Sign out")).to_have_count(0)
