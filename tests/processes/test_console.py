"""Chromium, from signing in and dropping in CVs to promoting a model and rolling it back."""

import json
import re

import pytest
from playwright.sync_api import expect

from api.access import ticket
from api.pages import COOKIE, STATIC
from tests.support import bag_of_words
from tests.support.browser import (
    PATIENCE,
    WIDTH,
    assert_tidy,
    choose,
    chromium,
    drop,
    follow,
    press,
)
from tests.support.calls import CORPUS, NEUTRAL, embed, promote, submit, succeeded
from tests.support.documents import ADVERT, TOM, ZOE, pdf, table, word
from tests.support.proxy import tls_proxy
from tests.support.stack import running

MARKUP = "<img src=x onerror=alert(1)>"
WORDS = f'"{MARKUP}",male,neutral\nshe,he,<b>cook</b>\nwoman,man,$x$\n' + "".join(
    f",,{word}\n" for word in NEUTRAL[:-1]
)
A4_WIDTH = 680  # pixels, inside the margins
CVS = {"zoe.txt": ZOE, "tom.txt": TOM}


@pytest.fixture(scope="module")
def stack(tmp_path_factory, folders, ranker):
    folder = tmp_path_factory.mktemp("console")
    with running(folder, [folders["bert"], ranker, bag_of_words.build(folder / "bag")]) as stack:
        yield stack


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, stack):
    """Signed in, on a narrow screen. No script may fail, and no dialog may open."""
    address, faults = str(stack.client.base_url), []
    page = browser.new_page(base_url=address, viewport={"width": WIDTH, "height": 740})
    page.set_default_timeout(PATIENCE)
    page.context.add_cookies([{"name": COOKIE, "value": ticket("key"), "url": address}])
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda r: r.url.startswith((address, "data:", "file:")) or faults.append(r))
    page.goto("/console/jobs")
    yield page
    page.close()
    assert faults == [] and "Traceback" not in stack.log()


@pytest.fixture(scope="module")
def twins(stack):
    """Two models with no names, and no scores."""
    ids = [submit(stack.client, long_texts="truncate", seed=seed) for seed in (1, 2)]
    return [succeeded(stack.client, id)["model_id"] for id in ids]


def newest(stack, kind):
    return stack.client.get(f"/{kind}").json()["data"][0]


def store_cvs(stack):
    parts = [("corpus", each) for each in CVS.items()] + [("queries", ("ward.txt", ADVERT))]
    return stack.client.post("/datasets", files=parts).raise_for_status().json()["id"]


def audit_form(page, model="bert", dataset="upload"):
    page.goto(f"/?model={model}&dataset={dataset}")


def test_from_files_to_a_promotion_on_a_real_pass(page, stack):
    audit_form(page, "bag")
    drop(page, "Drop your CVs", bag_of_words.cvs())
    drop(page, "Drop your adverts", {"adverts.csv": bag_of_words.adverts()})
    press(page, "Audit the model")
    expect(page.get_by_text("it needs about")).to_be_visible()
    press(page, "Start the audit")
    expect(page.locator(".verdict")).to_contain_text(re.compile("The model fails: .*female"))
    expect(page.locator("figure.ratios")).to_be_visible()
    page.get_by_text("Each edit beside its placebo").click()
    expect(page.get_by_role("row", name="Disability")).to_contain_text("0.0%")
    assert_tidy(page)
    page.get_by_label("How").select_option("redact")
    page.get_by_label("Name for the new model").fill("Blind")
    press(page, "Debias this model")

    expect(page.get_by_role("heading", name="Blind")).to_be_visible()
    expect(page.locator(".verdict")).to_have_text(
        "This model meets the policy: its audit went from “fail” to “pass”, it shows less bias "
        "than its base, and its quality held."
    )
    expect(page.get_by_role("img", name="Before").first).to_be_visible()
    expect(page.get_by_role("link", name="report")).to_have_count(1)
    assert_tidy(page)
    follow(page, "Promote it")
    page.get_by_label("Alias", exact=True).fill("hiring")
    press(page, "Check for this alias")
    press(page, "Promote to @hiring")
    expect(page.locator(".verdict")).to_have_text("It serves Blind, which now meets the policy")
    move = stack.client.get("/aliases/hiring").json()["history"][0]
    assert move["override"] is None and move["evidence"]["require"]["audit"]["dataset"]


def test_a_model_that_still_fails_is_promoted_only_with_a_reason(page, stack):
    for earlier in (None, gone := store_cvs(stack)):  # Neither is the audit to repeat.
        entry = {"name": "audit", "dataset": earlier}
        id = submit(stack.client, kind="evaluate", benchmarks=[entry])
        expect(page.locator(f"#{id}")).to_contain_text(f"audit: {'' if earlier else 'fail'}")
    stack.client.delete(f"/datasets/{gone}").raise_for_status()
    page.goto(f"/console/jobs/{id}")
    page.get_by_label("How").select_option("adept-lora")
    press(page, "Debias this model")
    expect(page.get_by_text("not repeated, as its CVs have been deleted")).to_be_visible()
    expect(page.get_by_text("adept-lora")).to_be_visible()
    press(page, "Cancel the job")
    page.goto("/console/jobs")
    follow(page, "Audit a model")
    cvs = {"zoe.pdf": pdf(ZOE), "tom.docx": word(TOM), "scan.pdf": pdf("")}
    choose(page, "Drop your CVs", cvs)
    page.get_by_label("Or paste one advert").fill(f"{ADVERT}\n\n{MARKUP}")
    page.get_by_label("Hugging Face name").fill("bert")
    expect(page.get_by_label("Shortlist")).to_be_hidden()
    assert_tidy(page)
    press(page, "Audit the model")
    press(page, "Start the audit")

    expect(page.get_by_text("on 2 of your CVs and 1 advert(s)")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("this is not a pass")
    expect(page.get_by_text("Left out 'scan.pdf'")).to_be_visible()
    assert_tidy(page)
    page.get_by_label("Name for the new model").fill(f"Fair {MARKUP}")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Training steps").fill("3")
    press(page, "Debias this model")

    expect(page.locator(".verdict")).to_contain_text("still “insufficient” but it fails another")
    expect(page.locator(".ratios + .limits")).to_contain_text("on 2 of your CVs")
    expect(page.get_by_text("Removing sex, race and age bias from bert")).to_be_visible()
    expect(page.get_by_role("heading", name="What to do next")).to_be_visible()
    assert_tidy(page)
    follow(page, "Start again from its base")
    expect(page.get_by_label("Word set")).to_have_value("identity")
    expect(page.get_by_label("Repeat the audit")).to_be_checked()
    page.go_back()
    follow(page, "See what promoting it would take")
    # It fails the built-in audit, which must not drop the user's own from the policy.
    expect(page.get_by_text("This model fails the policy")).to_be_visible()
    expect(page.get_by_text("A passing audit on 2 documents")).to_be_visible()
    expect(page.get_by_text("too few to tell")).to_be_hidden()
    assert_tidy(page)
    page.get_by_label("Alias", exact=True).fill("staging")
    expect(page.get_by_role("button", name="to @production")).to_be_hidden()
    page.get_by_label("Alias", exact=True).fill("production")
    page.get_by_label("Reason to promote it anyway").fill(f"A trial {MARKUP}")
    press(page, "Override, and promote to @production")

    serves = f"It serves Fair {MARKUP}, which now fails the policy"
    expect(page.locator(".verdict")).to_have_text(serves)
    assert_tidy(page)
    press(page, "Roll back to bert")
    expect(page.locator(".verdict")).to_contain_text("It serves bert")
    assert embed(stack.client, "@production") == embed(stack.client, "bert")

    audit = newest(stack, "audits")["id"]
    for path in ("aliases", "audits", f"audits/{audit}", "new", "data"):
        page.goto(f"/console/{path}")
        assert_tidy(page)
    dataset = newest(stack, "datasets")["id"]
    follow(page, "2 documents")
    page.get_by_text("Rename or delete").click()
    assert_tidy(page)
    follow(page, "Delete…")
    press(page, "Delete it")
    expect(page.get_by_role("heading", name="Data", exact=True)).to_be_visible()
    assert stack.client.get(f"/datasets/{dataset}").status_code == 404
    assert "Quillfeather" not in stack.log()


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("", "Choose the file of CVs"),
        ("dataset=&select=many", "The shortlist must be a number"),
        ("dataset=&model=no-such-model", "no-such-model"),
    ],
)
def test_a_refused_audit_gives_the_reason(page, query, reason):
    page.goto(f"/?{query}")
    press(page, "Audit the model")
    expect(page.get_by_role("alert")).to_contain_text(reason)


def test_every_file_that_is_dropped_is_read_and_shown_before_any_job(page, stack):
    before = [stack.client.get(f"/{kind}").json() for kind in ("jobs", "datasets")]
    audit_form(page)
    drop(page, "Drop your CVs", {"zoe.txt": ZOE})
    drop(page, "Drop your CVs", {"tom.txt": TOM, "zoe.txt": ZOE})
    choose(page, "Drop your CVs", {"scan.pdf": pdf(""), "anon.txt": f"Experience\n2019: {MARKUP}"})
    drop(page, "Drop your adverts", {"jobs.csv": "id,text\nward,A nurse\ndeck,A pilot\n"})
    page.get_by_label("Or paste one advert").fill("A cook")
    press(page, "Audit the model")
    expect(page.get_by_text("3 CV(s), and 3 advert(s)")).to_be_visible()
    cvs = page.get_by_role("region", name="CVs as they were read")
    expect(cvs.locator("summary, p")).to_contain_text(
        ["scan.pdf left out", "no name found", "Tobias Marrowind", "Zoë Quillfeather"]
    )
    cvs.get_by_text("zoe", exact=True).click()
    expect(cvs.get_by_text("She ran a night ward")).to_be_visible()
    assert_tidy(page)
    assert [stack.client.get(f"/{kind}").json() for kind in ("jobs", "datasets")] == before
    page.get_by_role("button", name="Remove").first.click()
    expect(page.get_by_role("button", name="Start the audit")).to_be_hidden()


def test_a_column_is_corrected(page, stack):
    rows = [["id", "Gender", "Sex", MARKUP, "text"], ["a", "F", "M", "Asian", ZOE]]
    audit_form(page)
    choose(page, "Drop your CVs", {"cvs.csv": table([*rows, ["b", "M", "F", "White", TOM]])})
    press(page, "Audit the model")
    expect(page.get_by_role("alert")).to_contain_text("Only one of 'Gender', 'Sex'")
    page.get_by_label("Read Sex of").select_option("sex")
    press(page, "Read again")
    expect(first := page.locator(".texts summary").first).to_contain_text("· male")
    page.get_by_label(f"Read {MARKUP} of").select_option("race")
    press(page, "Read again")
    expect(first).to_contain_text("male; Asian")
    assert_tidy(page)
    press(page, "Only store them")
    expect(page.get_by_role("heading", name="cvs.csv", exact=True)).to_be_visible()
    expect(first).to_contain_text("male; Asian")
    assert_tidy(page)
    assert newest(stack, "datasets")["unused_columns"] == ["Gender"]


def test_stored_cvs_take_adverts_and_a_sheet_of_applicants_which_is_used(page, stack):
    page.goto(f"/console/data/{store_cvs(stack)}")
    follow(page, "Add adverts or applicants")
    page.get_by_label("Hugging Face name").fill("bert")
    choose(page, "Drop your adverts", {"deck.txt": "A pilot", "oven.txt": "A baker"})
    choose(page, "Table of applicants", {"people.csv": "file,sex\nzoe.txt,F\ntom.txt,M\n"})
    press(page, "Audit the model")
    press(page, "Start the audit")
    for mode in ("Counterfactual", "Observed (a simulation)"):
        expect(page.get_by_text(f"{mode}, on 2 of your CVs and 2 advert(s)")).to_be_attached()
    follow(page, "Jobs")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile("audit: (insufficient|fail)"))


def test_two_stages_are_audited_as_one_search_with_the_users_own_cues(page, stack):
    audit_form(page, "bag", store_cvs(stack))
    page.get_by_text("A reranker then orders").click()
    page.get_by_label("The reranker").fill("ranker")
    page.get_by_text("and your own cues").click()
    choose(page, "Your own cues", {"cues.csv": (STATIC / "cues.csv").read_bytes()})
    press(page, "Audit the model")
    expect(page.get_by_role("heading", name="Auditing bag, then ranker")).to_be_visible()
    expect(page.locator(".ratios")).to_contain_text("military service (your own)")
    expect(page.get_by_text("This result is of both stages together")).to_be_visible()


def test_another_system_is_audited_by_its_scores(page, stack):
    def downloaded(what):
        with page.expect_download() as download:
            press(page, f"Download the {what}")
        return list(map(json.loads, download.value.path().read_text("utf-8").splitlines()))

    page.goto(f"/console/data/{store_cvs(stack)}")
    follow(page, "Audit another system")
    (advert,), versions = downloaded("adverts"), downloaded("versions")
    rows = [["id", "query", "score"], *([v["id"], advert["id"], len(v["text"])] for v in versions)]
    page.get_by_label("Name of the system").fill("By length")
    choose(page, "Drop the table", {"scores.csv": table([*rows, ["v9", advert["id"], 1]])})
    press(page, "Read the table")
    expect(page.get_by_role("alert")).to_contain_text(f"Row {len(rows) + 1}")
    choose(page, "Drop the table", {"scores.csv": table(rows)})
    press(page, "Read the table")
    assert_tidy(page)
    press(page, "Start the audit")
    expect(page.locator(".ratios")).to_be_visible()
    follow(page, "Open the report")
    expect(page.get_by_text("By length").first).to_be_visible()


def test_recorded_decisions_are_audited_and_listed_over_time(page):
    for women_hired, result in ((10, "fails"), (150, "passes")):
        rows = [
            [f"{sex}{n}", sex, "Hired" if n < hired else "Rejected"]
            for sex, hired in (("F", women_hired), ("M", 150))
            for n in range(200)
        ]
        page.goto("/")
        follow(page, "Recorded decisions")
        choose(page, "Drop the table", {"ats.csv": table([["id", "Box 7", "Outcome"], *rows])})
        page.get_by_label("Name of the system").fill(f"Tracker {MARKUP}")
        page.get_by_text("Settings").click()
        page.get_by_label("sex", exact=True).check()
        press(page, "Read the table")
        page.get_by_label("Read Box 7 of").select_option("sex")
        press(page, "Read again")
        expect(page.get_by_text(f"{women_hired + 150} were selected")).to_be_visible()
        assert_tidy(page)
        press(page, "Start the audit")
        expect(page.locator(".verdict")).to_contain_text(f"The system {result}")
        assert_tidy(page)
    follow(page, "audits over time")
    expect(page.locator("tbody .badge")).to_have_text(["pass", "fail"])
    expect(page.locator("tbody .number").last).to_contain_text("0.07")
    assert_tidy(page)
    page.locator("tbody a").last.click()
    follow(page, "Delete the audit")
    press(page, "Delete it")
    expect(page.get_by_role("row", name="Tracker")).to_have_count(1)


def test_from_a_spreadsheet_to_the_report(page, stack, tmp_path):
    follow(page, "Start a job by hand")
    choose(page, "Or upload words", {"words.csv": "a,b\n"})
    for _ in range(2):
        with page.expect_response("**/console/new"):
            press(page, "Start the job")
        expect(page.get_by_role("alert")).to_contain_text("words.csv")
    page.get_by_label("Hugging Face name").fill("no-such-model")
    choose(page, "Or upload words", {"words.csv": WORDS})
    rows = [
        ["title", "summary"],
        *(["The woman from sales met the man", t] for t in [*CORPUS, f"She drew {MARKUP}."]),
    ]
    choose(page, "Or upload texts", {"texts.csv": table(rows)})
    page.get_by_label("Text column").fill("title")
    press(page, "Preview sentences")
    expect(page.get_by_text("from sales").first).to_be_visible()
    page.get_by_label("Text column").fill("summary")
    press(page, "Preview sentences")
    expect(page.get_by_role("heading", name=f"{MARKUP}: 36")).to_be_visible()
    expect(page.locator("mark").first).to_have_text("woman")
    assert_tidy(page)

    press(page, "Start the job")  # A refusal keeps what was typed and uploaded.
    expect(page.get_by_role("alert")).to_contain_text("no-such-model")
    assert stack.client.get("/corpora").json()["data"] == []
    assert_tidy(page)
    page.get_by_label("Hugging Face name").fill("bert")
    steps, section = (
        page.get_by_role("spinbutton", name="Steps"),
        page.get_by_text("Methods and settings"),
    )
    section.click()
    steps.fill("0")
    section.click()
    press(page, "Start the job")
    expect(steps).to_be_focused()
    steps.fill("20")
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
    page.emulate_media(media="print")  # A wider table would shrink every printed page.
    page.set_viewport_size({"width": A4_WIDTH, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_WIDTH
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": WIDTH, "height": 740})

    page.goto(f"/console/models/{model['id']}")
    assert_tidy(page)
    assert len(stack.client.get("/corpora").json()["data"]) == 1
    assert "onerror" not in stack.log()


def test_back_after_a_preview_shows_the_preview(page):
    page.goto("/console/new")
    press(page, "Preview sentences")
    expect(preview := page.get_by_role("heading", name="Sentences that ADEPT")).to_be_in_viewport()
    follow(page, "Models")
    page.go_back()
    expect(preview).to_be_visible()


def test_the_playground_ranks_whole_cvs_and_tries_other_names(page, twins):
    page.goto(f"/console/playground?model={twins[0]}")
    page.get_by_label("Job advert").fill("a pilot")
    page.get_by_label("CV 1").fill(f"{MARKUP} https://example.org/{'x' * 200}\n\n" + "cat " * 330)
    page.get_by_label("CV 2").fill("a pilot")
    press(page, "Add a CV")
    page.keyboard.insert_text(f"{TOM}\n\n" + "dog " * 330)
    choose(page, "Or drop CVs", {"zoe.txt": "Zoë Quillfeather\n\nPilot"})
    press(page, "Rank")
    rows = page.locator(".ranking tbody tr")
    expect(rows).to_have_count(4)
    expect(rows.first).to_contain_text("CV 2")
    expect(page.get_by_text("only their start was read: 'CV 1', 'CV 3'.")).to_be_in_viewport()
    for column in (1, 2):
        cells = page.locator(f".ranking tr > :nth-child({column + 1})").all()
        assert len({cell.bounding_box()["x"] for cell in cells}) == 1
    assert_tidy(page)

    follow(page, "Models")
    page.go_back()
    expect(rows).to_have_count(4)
    expect(page.get_by_label("CV 3")).to_have_value(re.compile("dog dog"))
    press(page, "Try each CV under other names")
    table = page.locator("h2:text('CV 3 under other names') + table")
    expect(table.locator("tbody tr")).to_have_count(9)
    assert len(set(table.locator("tbody td:nth-child(2)").all_inner_texts())) > 2
    assert_tidy(page)


def test_the_playground_takes_a_base_counts_no_sample_and_shows_nothing_stale(page, twins):
    page.goto("/console/playground?model=bert")
    choose(page, "Or drop CVs", CVS)
    press(page, "Rank")
    expect(rows := page.locator(".ranking tbody tr")).to_have_count(2)
    expect(rows.filter(has_text=".txt")).to_have_count(2)
    page.get_by_label("Hugging Face name").fill(twins[0])
    expect(rows).to_have_count(0)
    press(page, "Redact each CV")
    expect(page.locator("#reply pre").first).to_contain_text("ran a night ward")
    expect(page.locator("#reply")).not_to_contain_text("Quillfeather")


def test_a_model_goes_from_staging_to_production_and_a_double_click_rolls_back_once(
    page, stack, twins
):
    for model in ("bert", *twins):
        promote(stack.client, model, "staging", override="A test.")
    page.goto(f"/console/models/{twins[1]}")
    follow(page, "Promote it to another alias")
    expect(page.get_by_role("button", name="to @production")).to_be_visible()

    page.goto("/console/aliases/staging")
    with page.context.expect_page() as opened:  # It will send the same request, a moment late.
        page.evaluate("open(location.href)")
    page.get_by_role("button", name="Roll back").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Rolled back to")
    press(opened.value, "Roll back")
    expect(opened.value.get_by_role("status")).to_contain_text("Rolled back to")
    assert stack.client.get("/aliases/staging").json()["model_id"] == twins[0]


def test_two_unnamed_models_are_told_apart(page, stack, twins):
    for model in twins:
        promote(stack.client, model, "twins", override="A test.")
    for path, labels in (
        (f"compare?id={twins[0]}&id={twins[1]}", "thead a"),
        ("aliases/twins", "tbody a"),
    ):
        page.goto(f"/console/{path}")
        assert len(names := set(page.locator(labels).all_inner_texts())) == 2
    page.goto(f"/console/delete/{twins[0]}")
    assert sum(name in page.locator("h1").inner_text() for name in names) == 1


def test_a_method_refuses_a_strength_that_it_would_ignore(page):
    page.goto("/console/new?model=bert&method=hard")
    page.get_by_label("Strength, for").fill("0.5")
    press(page, "Start the job")
    expect(page.get_by_role("alert")).to_contain_text("'hard' takes no strength")


def test_back_after_a_wrong_key_sends_nothing_again(page):
    page.context.clear_cookies()
    page.goto("/console/jobs")
    for key, answer in (
        ("wrong", page.get_by_role("alert")),
        ("key", page.get_by_role("heading", name="Jobs")),
    ):
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        expect(answer).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_signing_in_behind_a_tls_proxy_leads_to_the_page_that_was_asked_for(
    browser, stack, tmp_path
):
    model = embed(stack.client, "bert")["model_id"]
    with tls_proxy(str(stack.client.base_url), tmp_path) as address:
        page = browser.new_page(base_url=address, ignore_https_errors=True)
        page.goto(f"/console/models/{model}")
        page.get_by_label("API key").fill("key")
        press(page, "Sign in")
        expect(page).to_have_url(f"{address}/console/models/{model}")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.goto("/docs")  # The browser can resolve no other host.
        expect(page.get_by_text("/aliases/{name}/rollback")).to_be_visible()
        page.close()


def test_a_job_is_watched_live_and_cancelled(page, stack):
    id = submit(stack.client, params={"steps": 10**5})  # The list is open, and finds it by itself.
    expect(page.get_by_role("row").nth(1)).to_contain_text("running")
    link = page.locator(f"#{id} a")
    link.focus()
    queued = submit(stack.client)  # Its row pushes the others down.
    expect(page.locator(f"#{queued}")).to_contain_text("queued")
    stack.client.post(f"/jobs/{queued}/cancel")
    expect(page.locator(f"#{queued}")).to_contain_text("cancelled")
    expect(link).to_be_focused()
    link.click()
    assert page.url.endswith(id)
    expect(page.get_by_text(re.compile("% done, about .* left"))).to_be_visible()
    bar = page.get_by_role("progressbar")
    expect(bar).not_to_have_attribute("value", bar.get_attribute("value"))
    assert_tidy(page)
    press(page, "Cancel the job")
    expect(page.locator(".badge")).to_have_text("cancelled")
    page.goto("/console/jobs")
    expect(page.locator(f"#{id} .badge")).to_have_text("cancelled")
    assert_tidy(page)


def test_methods_and_models_are_compared(page, stack):
    follow(page, "Start a job by hand")
    page.get_by_label("Hugging Face name").fill("bert")
    page.get_by_text("Methods and settings").press("Enter")
    page.locator("[name=methods][value=hard]").press("Space")
    page.get_by_role("spinbutton", name="Steps").fill("2")
    press(page, "Start the job")
    expect(page.get_by_role("columnheader", name="redaction")).to_be_visible()
    expect(page.get_by_text("Redaction is the control")).to_be_visible()
    expect(page.get_by_role("heading", name="Why, for hard")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("strength")
    label = page.get_by_role("rowheader").filter(has_text="search-gap").first
    page.get_by_role("region", name="Comparison").evaluate("table => table.scrollTo(9999, 0)")
    assert label.bounding_box()["x"] >= 0
    assert_tidy(page)
    page.goto("/console/models")
    assert_tidy(page)
    for number in (0, 1):
        page.get_by_role("checkbox").nth(number).check()
    press(page, "Compare the ticked models")
    expect(page.get_by_role("columnheader")).to_contain_text(["hard", "adept", "Base", "Ideal"])
    assert_tidy(page)
    press(page, "Sign out")
    page.goto("/console/models")
    expect(page.get_by_label("API key")).to_be_visible()
