"""The page in a real browser, and the guards of the server that each test starts."""

import http.client
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pandas as pd
import pytest
from measured import NUMBERS, table_with
from PIL import Image
from tickets import save, tickets

from skal.labelling import Labeler
from skal.labelling.page.server import serve
from skal.labelling.page.session import Session

ROWS, TRUTH = tickets()
MARKUP = "<img src=x onerror='window.ran=1'><script>window.ran=1</script>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def labeler(tmp_path):
    with Labeler(save(tmp_path / "t.csv", ROWS), "label") as labeler:
        yield labeler


class Tab:
    def __init__(self, browser, address):
        self.page, self.faults = browser.new_page(), []
        self.page.on("pageerror", self.faults.append)
        self.page.on(
            "request", lambda r: r.url.startswith((address, "data:")) or self.faults.append(r)
        )
        self.page.goto(address)
        self.press()

    def press(self, *keys):
        """Press keys, and return the position of the row that is then shown."""
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_selector(".skal:not([aria-busy])")
        self.page.wait_for_selector(".skal:not([aria-busy]) main h2")
        return int(self.text("main h2").removeprefix("Row ")) - 2

    def text(self, selector):
        return self.page.inner_text(selector)


@contextmanager
def tabs(browser, labeler, count=1):
    with serve(Session(labeler)) as address:
        opened = [Tab(browser, address) for _ in range(count)]
        yield opened
        for tab in opened:
            tab.page.close()
            assert tab.faults == []


def test_the_keyboard_alone_does_the_job(browser, labeler):
    def said():
        return {row: labeler.labels.name(row) for row in labeler.history()}

    with tabs(browser, labeler) as (tab,):
        first, second, third = tab.press(), tab.press("3"), tab.press("ArrowRight")
        assert said() == {first: "bug", second: None}
        assert tab.press("ArrowLeft") == second
        third = tab.press(*"non", "Enter")
        assert tab.press(*"bgu", "Enter") == third
        assert "Did you mean bug" in tab.text("[aria-selected=true]")
        fourth = tab.press("Enter")
        tab.press(*"bugs", "Enter", "ArrowDown", "Enter")
        assert said() == {first: "bug", second: "None", third: "bug", fourth: "bugs"}
        assert "13 labels" in tab.text(".figures")

        while "Row" not in (tab.page.evaluate("document.activeElement.title") or ""):
            tab.press("Tab")
        assert tab.press("Enter") == fourth
        tab.press("1")
        assert said()[fourth] == "NA"
        assert "bugs" not in tab.text(".choices")

        doubted = labeler.doubts()
        assert tab.press("?") == doubted[0]
        assert "Second look" in tab.text("main header")
        assert tab.press("Escape") == labeler.next().position


def test_a_reload_and_a_second_tab_lose_nothing(browser, labeler):
    with tabs(browser, labeler, 2) as (one, other):
        first, second = other.press(), one.press("1")
        one.page.reload()
        assert one.press() == second
        other.press("ArrowLeft")  # it has not seen that answer
        assert labeler.history() == [first]
        one.press("1")
        other.press("3")
        assert "Both are saved" in other.text(".status")
        assert labeler.labels.views(second) == [("you", "NA"), ("you", "bug")]


def test_text_is_never_markup_and_pictures_are_shown(browser, tmp_path):
    Image.new("RGB", (30, 20), "red").save(tmp_path / "a.png")
    rows = [[f"{MARKUP} {n}", "a.png", MARKUP * (n == 0)] for n in range(3)]
    source = save(tmp_path / "t.csv", rows, [MARKUP, "file", "label"])
    with Labeler(source, "label", encoder="words") as labeler, tabs(browser, labeler) as (tab,):
        tab.press("1", "/")
        for part in "article", ".choices", "[role=listbox]", ".answers", ".figures":
            assert MARKUP in tab.page.text_content(part)
        assert tab.page.evaluate("[...document.images].map(image => image.naturalWidth)") == [30]
        assert tab.page.evaluate("window.ran") is None


def test_many_classes_offer_the_likeliest_but_not_in_an_audit():
    frame = pd.DataFrame(
        {"x": range(154), "y": [f"c{n // 2}" if n % 2 else None for n in range(154)]}
    )
    with Labeler(frame, "y", False) as labeler:
        session = Session(labeler)
        choices = session.handle({"action": "next"})["row"]["choices"]
        assert [choice["key"] for choice in choices] == list("123456789")
        assert choices == sorted(choices, key=lambda choice: -choice["chance"])
        row = session.handle({"action": "audit"})["row"]
        assert (row["audit"], row["choices"]) == (True, [])


def request(address, method="POST", path="api", body='{"action": "next"}', **headers):
    url = urlsplit(address)
    headers = {"Content-Type": "application/json"} | headers
    with closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
        connection.request(method, path if path[:1] == "/" else url.path + path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def test_the_server_admits_only_its_own_page(labeler):
    with serve(Session(labeler)) as address:
        url = urlsplit(address)
        assert url.hostname == "127.0.0.1"
        assert request(address, Origin=f"http://{url.netloc}")[0] == 200
        refused = {
            403: [
                {"path": "/api"},
                {"path": "/guess/api"},
                {"path": "/", "method": "GET", "body": None},
                {"Host": f"example.com:{url.port}"},
                {"Origin": "http://example.com"},
                {"Origin": "null"},
            ],
            404: [
                {"method": "GET", "path": path, "body": None}
                for path in ("t.csv", "../t.csv", "server.py")
            ],
            400: [
                {"Content-Type": "text/plain"},
                {"body": "["},
                {"body": "[]"},
                {"Content-Length": "999999"},
            ],
        }
        for status, attempts in refused.items():
            assert [request(address, **attempt)[0] for attempt in attempts] == [status] * len(
                attempts
            )


@pytest.mark.parametrize(
    "message",
    [
        {},
        {"action": "_row"},
        {"action": "open", "position": -1},
        {"action": "change", "position": 60, "label": "a"},
        {"action": "change", "position": 1, "label": " "},
        {"action": "change", "position": 1, "label": "\ud800"},
        {"action": "answer", "position": 20, "label": "bug"},
        {"action": "undo"},
    ],
)
def test_a_bad_message_gets_an_error_and_changes_nothing(labeler, message):
    assert list(Session(labeler).handle(message)) == ["error"]
    assert labeler.store.answers == []


def test_an_answer_is_on_disk_before_the_next_row(tmp_path):
    source = save(tmp_path / "t.csv", ROWS)
    command = [sys.executable, "-m", "skal", "label", source, "--target", "label", "--web"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        try:
            address = re.search(r"http\S+", running.stdout.readline())[0]
            position = json.loads(request(address)[1])["row"]["position"]
            request(
                address, body=json.dumps({"action": "answer", "position": position, "label": "bug"})
            )
        finally:
            running.kill()
    with closing(sqlite3.connect(tmp_path / "t.csv.skal")) as saved:
        assert saved.execute("SELECT position, label FROM answers JOIN details").fetchall() == [
            (position, "bug")
        ]


def test_the_command_ends_after_its_labels_and_exports(skal, tmp_path, monkeypatch):
    def say(line=""):
        if found := re.search(r"http\S+", line):
            threading.Thread(target=answer_twice, args=[found[0]]).start()

    def answer_twice(address):
        message = {"action": "next"}
        while "row" in (reply := json.loads(request(address, body=json.dumps(message))[1])):
            message = {"action": "answer", "position": reply["row"]["position"], "label": "bug"}

    save(tmp_path / "t.csv", ROWS)
    monkeypatch.setattr("skal.cli.label.say", say)
    assert skal("label t.csv --target label --web -n 2 --export out.csv")[0] == 0
    assert (tmp_path / "out.csv").read_text("utf-8").count(",bug,answer,") == 2


def test_the_widget_carries_the_same_messages(labeler):
    pytest.importorskip("anywidget")
    assert "application/vnd.jupyter.widget-view+json" in labeler._repr_mimebundle_()[0]
    sent, widget = [], labeler._widget
    widget.send = sent.append
    widget._handle_custom_msg({"ticket": 7, "message": {"action": "next"}}, [])
    assert (sent[0]["ticket"], sent[0]["reply"]["row"]["position"]) == (7, labeler.next().position)


def test_tags_are_gathered_and_then_saved(browser, tmp_path):
    source = table_with(["billing", "bug", *[None] * 78], tmp_path / "t.csv")
    labeler = Labeler(source, "label", False, kind="tags")
    with labeler, tabs(browser, labeler) as (tab,):
        first = tab.press()
        assert tab.press("Enter", "1", "2", "1", "1") == first
        assert tab.page.locator("[aria-pressed=true]").count() == 2
        second, third = tab.press("Enter", "Enter"), tab.press("-")
        tab.press(*"biling", "Enter")
        assert "Did you mean billing" in tab.text("[aria-selected=true]")
        tab.press("Enter", *"new, old", "Enter", "Enter")
        said = [labeler.labels.name(row) for row in (first, second, third)]
        assert said == ["billing, bug", "(none)", "billing, new, old"]

        tab.page.click(f".answers [title='Row {first + 2}']")
        tab.press()
        tab.page.click(".choices [value=bug]")
        tab.press("Enter")
        assert labeler.labels.name(first) == "billing"


def test_a_number_is_typed_and_a_bad_one_stays_to_be_corrected(browser, tmp_path):
    source = table_with([*NUMBERS[:25], *[None] * 55], tmp_path / "t.csv")
    with Labeler(source, "label", False, audit=1) as labeler, tabs(browser, labeler) as (tab,):
        first = tab.press()
        assert tab.text(".choices") == ""
        assert tab.press(*"-4,5x", "Enter") == first
        assert "not a finite number" in tab.text(".status")
        second = tab.press("Backspace", "Enter")
        assert "The model expects about" in tab.text(".choices")
        tab.press(*"5000", "Enter")
        assert "far from the other labels" in tab.text(".status")
        assert [labeler.labels.name(row) for row in (first, second)] == ["-4.5", "5000"]
