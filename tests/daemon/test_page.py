import csv
import http.client
import json
import shutil
import socket
from contextlib import contextmanager

import numpy as np
import pytest
import zxingcpp

from daemon_support import read_until, running, start, wait_for
from leafscan.records.log import Log
from leafscan.records.rows import leaf_rows
from leafscan.service.config import Page
from leafscan.service.page.access import page_token

NAMES = ["=1+1", "<b>x</b>", "007", "样地 3"]
PATHS = ["/", "/page.js", "/state", "/plots", "/overlay?scan=x", "/today.csv"]
OWN = {"X-Leafscan": "1"}


def ask(bench, path, action=None, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", bench.daemon.page.server_address[1])
    body = action if isinstance(action, bytes | None) else json.dumps(action)
    connection.request("POST" if action else "GET", path, body, dict(headers))
    with connection.getresponse() as reply:
        return reply.status, reply.read(), reply.headers


def test_another_site_can_neither_trigger_nor_read(tmp_path):
    with running(tmp_path) as bench:
        for headers in ({}, OWN | {"Origin": "http://other.test"}, OWN | {"Host": "other.test"}):
            assert ask(bench, "/do", {"do": "scan"}, headers)[0] == 403
        assert ask(bench, "/do?do=scan")[0] == 404
        assert ask(bench, "/state", headers={"Host": "other.test"})[0] == 403
        for body in ({"do": "erase"}, b"\xff", {"do": "plot", "text": "x" * 5000}):
            assert ask(bench, "/do", body, OWN)[0] == 400
        assert "frame-ancestors 'none'" in ask(bench, "/")[2]["Content-Security-Policy"]
        assert bench.log.last_triggers() == []


def test_an_open_page_gives_nothing_without_the_token_in_the_qr_code(tmp_path, cli, monkeypatch):
    assert Page("0.0.0.0").is_open and not Page().is_open
    monkeypatch.setattr(Page, "is_open", True)  # the rules of an open page, kept on loopback
    *picture, url = cli("page", "--data", tmp_path)[1].splitlines()
    cells = np.array([[" ▀▄█".index(c) for c in line if c in " ▀▄█"] for line in picture])
    dark = np.stack([cells & 1, cells >> 1], axis=1).reshape(-1, cells.shape[1])
    image = np.kron(1 - dark, np.full((4, 4), 255)).astype(np.uint8)
    assert zxingcpp.read_barcodes(image)[0].text == url
    assert (tmp_path / "page-token").stat().st_mode & 0o077 == 0
    with running(tmp_path) as bench:
        for headers in (OWN, OWN | {"Cookie": "leafscan="}, OWN | {"Cookie": "leafscan=é"}):
            assert {ask(bench, path, headers=headers)[0] for path in [*PATHS, "/?token=x"]} == {403}
            assert ask(bench, "/do", {"do": "scan"}, headers)[0] == 403
        cookie = {"Cookie": ask(bench, url[url.index("/?") :])[2]["Set-Cookie"].partition(";")[0]}
        assert ask(bench, "/do", {"do": "scan"}, cookie)[0] == 403
        assert ask(bench, "/do", {"do": "plot", "text": "A"}, cookie | OWN)[0] == 200
        page_token(tmp_path, renew=True)
        assert ask(bench, "/state", headers=cookie)[0] == 403
        assert bench.log.last_triggers() == []


@contextmanager
def phone():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for word in ("headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage"):
        options.add_argument(f"--{word}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--no-proxy-server")
    size = {"width": 390, "height": 844, "pixelRatio": 1}
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": size})
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        yield browser


@contextmanager
def simulating(folder):
    with start("--simulate", "--config", folder / "leafscan.toml", "--data", folder) as process:
        try:
            yield read_until(process, r"http://\S+")[0]
        finally:
            process.terminate()


def test_a_session_on_the_phone(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        (tmp_path / "leafscan.toml").write_text(f"[page]\nport = {spare.getsockname()[1]}")

    def find(selector):
        return browser.find_element("css selector", selector)

    def shows(selector, words):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        wait_for(lambda: words in browser.execute_script(script, selector))

    def set_plot(name):
        browser.execute_script("arguments[0].focus(); arguments[0].select()", find("#plot"))
        find("#plot").send_keys(name + "\n")
        shows("#message", f"Plot {name}.")

    with phone() as browser:
        with simulating(tmp_path) as url:
            browser.get(url)
            shows("#about", "Show the panel")
            for name in NAMES:
                set_plot(name)
            set_plot(NAMES[1])
            find("#scan").click()
            shows("#about", "SPAD, mean of 4")
            wait_for(lambda: find("#overlay").get_property("naturalWidth"))
            shows("#recent", NAMES[1])
            assert not browser.find_elements("css selector", "b")
            find("#leaves button:nth-child(2)").click()
            shows("#about", "Leaf 2")
            for value in ("41,5", "99"):
                find("#reading").send_keys(value + "\n")
                shows("#message", f"{value.replace(',', '.')} for leaf 2")
            find("#undo").click()
            shows("#leaves", "✓41.5")
            find("#skip").click()
            shows("#leaves .skipped", "#2")
            find("#whole").click()
            wait_for(lambda: "for the plot" in find("#reading").get_property("placeholder"))
            assert browser.execute_script("return document.documentElement.scrollWidth") == 390
            scan = find("#scan").rect
            assert scan["height"] >= 48 and 844 * 0.8 < scan["y"] < 844 - scan["height"]
        shows("#message", "No connection")
        assert not find("#scan").is_enabled()
        with simulating(tmp_path):
            wait_for(find("#scan").is_enabled)
            set_plot(NAMES[0])
            find("#scan").click()
            shows("#today", "2 scans")
            script = "fetch(arguments[0].href).then((reply) => reply.text()).then(arguments[1])"
            table = browser.execute_async_script(script, find("#download"))
    assert {row["plot"] for row in csv.DictReader(table.splitlines())} == {"'=1+1", NAMES[1]}
    with Log(tmp_path) as log:
        assert [row.get("spad") for row in leaf_rows(log)][:3] == [None, 41.5, None]
