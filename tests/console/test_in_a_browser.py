"""`nsexport demo --console`, in Chromium."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.xdist_group("browser")

CHECKOUT = Path(__file__).parents[2]
PATIENCE = 90_000
AXE = (CHECKOUT / "node_modules/axe-core/axe.min.js").read_text()


@contextmanager
def stopped_by_ctrl_c(process):
    with process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture
def page():
    executable = subprocess.check_output([CHECKOUT / "scripts/browser"], text=True).strip()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page, complaints = browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB"), []
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: "Security Policy" in message.text and complaints.append(message.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or complaints.append(sent.url))
        yield page
        assert complaints == []


def check_looks(page):
    page.wait_for_load_state()
    page.evaluate(AXE)
    for width, scheme in ((375, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then((all) => all.violations)")
        serious = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
        assert (serious, page.evaluate("document.documentElement.scrollWidth")) == ([], width), page.url


def press(page, role, name):
    """By keyboard."""
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")


def test_a_person_finds_the_demos_failures_and_puts_them_right(page):
    command = [sys.executable, "-m", "nsexport", "demo", "--console"]
    with stopped_by_ctrl_c(subprocess.Popen(command, stdout=subprocess.PIPE, text=True)) as address:
        page.goto(address)
        assert "token" not in page.url
        # The overview brings itself up to date.
        expect(page.get_by_text("2 open problems")).to_be_visible()
        expect(page.get_by_role("contentinfo")).to_contain_text("Asia/Tokyo")
        check_looks(page)

        press(page, "link", "Review bank_rates")
        press(page, "link", re.compile(r"^Run \d"))
        expect(page.get_by_role("main")).to_contain_text(
            re.compile(r'"JPY".*Traceback.*Asking the bank for', re.DOTALL)
        )
        shown = page.locator("time[data-local]").first
        assert (
            f"{(int(shown.get_attribute('datetime')[11:13]) + 9) % 24:02}:" in shown.inner_text().partition(", ")[2][:3]
        )
        check_looks(page)
        press(page, "link", "Review its problems")
        press(page, "button", "Retry this")
        check_looks(page)
        press(page, "button", "Retry")

        press(page, "link", "Problems")
        check_looks(page)
        page.get_by_role("checkbox", name="salesorder").first.press("Space")
        press(page, "button", "Resolve selected")
        expect(page.get_by_role("heading")).to_have_text("Resolve 1 problem without a retry?")
        press(page, "button", "Resolve")
        press(page, "link", "Details of salesorder")
        expect(page.get_by_role("main")).to_contain_text("data.tranid")
        check_looks(page)
        press(page, "button", "Retry")
        press(page, "button", "Retry")

        press(page, "link", "Overview")
        expect(page.get_by_role("heading", level=1)).to_have_text("All is well")
        press(page, "link", "ledger")
        check_looks(page)
        page.goto(address.replace("?", "problems/settled#").partition("#")[0])
        expect(page.locator("td .pill")).to_have_text(["Retried", "Resolved", "Restarted"])
        check_looks(page)

        press(page, "link", "Overview")
        press(page, "link", "customers")
        page.get_by_role("button", name="Show a preview").press("Enter")
        expect(page.locator("#preview tbody tr")).to_have_count(20)
        check_looks(page)
        press(page, "button", "Run now")
        expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded")
        press(page, "link", "Overview")
    expect(page.get_by_role("alert")).to_have_text("This page is out of date. The console did not answer.")


def test_the_local_door_needs_the_token_and_its_own_host(project):
    project.configure('[exports.orders]\nrecord = "salesorder"\nmode = "once"\nexported_field = "custbody_exported"')
    with stopped_by_ctrl_c(project.spawn("console")) as address, requests.Session() as browser:
        base = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/\?token=[\w-]{43}", address)[1]
        assert [browser.get(url).status_code for url in (base, f"{base}/problems", address + "x")] == [403] * 3
        assert browser.get(address, headers={"Host": "elsewhere.example"}).status_code == 400
        assert "Nothing has run yet" in browser.get(address).text
        assert browser.post(f"{base}/exports/orders/pause").status_code == 400
        token = re.search(r'name="csrf_token" value="(.*?)"', browser.get(f"{base}/exports/orders").text)[1]
        assert "--write-back" in browser.post(f"{base}/exports/orders/run", {"csrf_token": token}).text
    assert project.report("status", "orders")["health"] == "never run"


def test_the_package_ships_the_pinned_htmx():
    shipped = CHECKOUT / "functions/nsexport/console/static/htmx.min.js"
    assert shipped.read_bytes() == (CHECKOUT / "node_modules/htmx.org/dist/htmx.min.js").read_bytes()
