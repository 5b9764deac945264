"""Chromium, from signing in through a job to the report and the playground."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.calls import CORPUS, NEUTRAL, submit, succeeded
from tests.support.servers import missing

MARKUP = "<img src=x onerror=alert(1)>"
WORDS = f'"{MARKUP}",male,neutral\nshe,he,<b>cook</b>\nwoman,man,$x$\n' + "".join(
    f",,{word}\n" for word in NEUTRAL[:-1]
)
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def stack(keyed_stack):
    return keyed_stack


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not path:
        missing("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = [
            "--disable-quic",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def page(browser, stack):
    """Signed in by keyboard, on a narrow screen. No script may fail, and no dialog may open."""
    address, faults = str(stack.client.base_url), []
    page = browser.new_page(base_url=address, viewport={"width": 360, "height": 740})
    page.set_default_timeout(120_000)
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda r: r.url.startswith((address, "data:", "file:")) or faults.append(r))
    page.goto("/console/jobs")
    for key, answer in (
        ("wrong", page.get_by_role("alert")),
        ("key", page.get_by_role("navigation").get_by_text("Jobs")),
    ):
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        expect(answer).to_be_visible()
    yield page
    page.close()
    assert faults == []


def assert_tidy(page):
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("img[src=x], main b").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    fields = "[...document.querySelectorAll('input, select, textarea')]"
    assert page.evaluate(f"{fields}.every(field => field.labels.length || field.ariaLabel)")


def upload(page, label, name, text):
    page.get_by_label(label).set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    )


def press(page, name):
    page.get_by_role("button", name=name).press("Enter")


def test_from_a_spreadsheet_to_the_report_and_the_playground(page, stack, tmp_path):
    page.get_by_label("Hugging Face name").fill("no-such-model")
    upload(page, "Or upload words", "words.csv", WORDS)
    upload(page, "Or upload texts", "texts.txt", "\n".join([*CORPUS, f"She drew {MARKUP}."]))
    press(page, "Preview sentences")
    expect(page.get_by_role("heading", name=f"{MARKUP}: 36")).to_be_visible()
    expect(page.locator("mark").first).to_have_text("woman")
    assert_tidy(page)

    press(page, "Start the job")  # A refusal keeps what was typed and uploaded.
    expect(page.get_by_role("alert")).to_contain_text("no-such-model")
    expect(page.locator("select[name=words]")).to_have_value(re.compile("wds_"))
    assert_tidy(page)
    page.get_by_label("Hugging Face name").fill("bert")
    page.get_by_role("spinbutton", name="Steps").fill("20")
    press(page, "Start the job")
    page.get_by_role("link", name="Open the report").click()  # The page finds it by itself.

    expect(page.get_by_role("heading", name=f"Map of words: {MARKUP}, male")).to_be_visible()
    for heading in (
        "Scores",
        "Bias by occupation",
        "Training",
        "Corpus",
        "What these tests cannot show",
    ):
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    model = stack.client.get("/models").json()["data"][0]
    assert model["params"]["steps"] == 20 and model["sha256"] in page.content()
    (tmp_path / "report.html").write_text(page.content())
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("img").count() == 4
    assert_tidy(page)

    page.goto(f"/console/models/{model['id']}")
    assert_tidy(page)
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Query").fill("a pilot")
    page.get_by_label("Profiles").fill(f"{MARKUP}\n\na pilot")
    press(page, "Rank")
    for side in page.locator("#rankings section").nth(0), page.locator("#rankings section").nth(1):
        expect(side.locator("tbody td:nth-child(2)")).to_have_text(["a pilot", MARKUP])
    assert_tidy(page)
    assert "onerror" not in stack.log() and "Traceback" not in stack.log()


def test_a_job_is_watched_live_and_cancelled(page, stack):
    page.goto(f"/console/jobs/{submit(stack.client, params={'steps': 10**5})}")
    bar = page.get_by_role("progressbar")
    expect(page.get_by_text(re.compile("training, .* of 100,000, about .* left"))).to_be_visible()
    expect(bar).not_to_have_attribute("value", bar.get_attribute("value"))
    assert_tidy(page)
    press(page, "Cancel the job")
    expect(page.locator(".badge")).to_have_text("cancelled")
    page.goto("/console/jobs")
    expect(page.locator(".badge").first).to_have_text("cancelled")
    assert_tidy(page)


def test_methods_and_models_are_compared(page, stack):
    page.get_by_label("Hugging Face name").fill("bert")
    page.get_by_text("Methods and settings").press("Enter")
    page.locator("[name=methods][value=hard]").press("Space")
    page.get_by_role("spinbutton", name="Steps").fill("2")
    press(page, "Start the job")
    expect(page.get_by_role("columnheader", name="redaction")).to_be_visible()
    succeeded(stack.client, page.url.rpartition("/")[2])
    assert_tidy(page)
    page.goto("/console/models")
    assert_tidy(page)
    for number in (0, 1):
        page.get_by_role("checkbox").nth(number).check()
    press(page, "Compare the ticked models")
    expect(page.get_by_role("columnheader")).to_contain_text(["Base", "hard", "adept"])
    assert_tidy(page)
    press(page, "Sign out")
    page.goto("/console/models")
    expect(page.get_by_label("API key")).to_be_visible()
