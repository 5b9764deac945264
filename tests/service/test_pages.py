"""The console's empty and error states, its sign-in, and reports on every kind of model."""

import pytest

from api.pages import STATIC
from tests.support.calls import PAIRS, embed, export, refusal, submit

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/console/jobs", 200, "no jobs yet"),
        ("/console/models", 200, "no models yet"),
        ("/console/playground", 200, "no debiased model"),
        ("/console/jobs/<b>", 404, "&lt;b&gt;"),
        ("/console/models?cursor=x", 422, "last page"),
        ("/console/models?limit=x", 422, "not one that this page takes"),
        ("/console/compare?id=a", 422, "Tick 2 to 8"),
    ],
)
def test_empty_and_error_states_are_pages(client, path, status, words):
    response = client.get(path)
    assert (response.status_code, response.text[:9]) == (status, "<!doctype")
    assert (
        words in response.text
        and "default-src 'none'" in response.headers["content-security-policy"]
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"steps": "many"}, "must be a number"),
        ({"steps": "1.5"}, "params.steps"),
        ({"seed": "nan"}, "seed: Input"),
        ({"seeds": "1, two"}, "seeds must be numbers"),
        ({"methods": []}, "at least one method"),
        ({"methods": ["cda"]}, "masked-LM head"),
        ({"corpus": "gone", "action": "preview"}, "no corpus"),
    ],
)
def test_a_refused_form_comes_back_as_it_was_typed(client, leftovers, fields, words):
    typed = {"model": "bert", "words": "religion", "methods": ["adept"], "column": '"><x'}
    response = client.post("/console/new", data=typed | fields)
    assert response.is_client_error and words in response.text and leftovers() == []
    assert 'value="religion" selected' in response.text and "&#34;&gt;&lt;x" in response.text


def test_several_seeds_make_a_comparison_of_even_one_method(client):
    typed = {"model": "bert", "words": "gender", "methods": "hard", "seed": "0", "seeds": "3, 5"}
    id = client.post("/console/new", data=typed).url.path.rpartition("/")[2]
    method, _ = client.get(f"/jobs/{id}").json()["result"]["rows"]
    assert (method["method"], [run["seed"] for run in method["runs"]]) == ("hard", [3, 5])


def test_one_refused_file_does_not_lose_the_other(client):
    files = {"words_file": ("words.csv", "a,b\n"), "corpus_file": ("texts.txt", "She ran.")}
    response = client.post("/console/new", data={"model": "bert", "methods": "adept"}, files=files)
    (corpus,) = client.get("/corpora").json()["data"]
    assert response.status_code == 422 and f'value="{corpus["id"]}" selected' in response.text


def test_the_playground_says_when_a_text_was_cut(client, work):
    typed = {"model": work(submit(client))["model_id"], "query": "a", "profiles": "cat " * 600}
    assert "1 text(s) were cut" in client.post("/console/playground", data=typed).text


def test_the_example_spreadsheet_is_large_enough_for_a_verdict(client, work):
    files = {"words_file": ("words.csv", (STATIC / "words.csv").read_bytes())}
    fields = {"model": "bert", "methods": "hard", "benchmarks": "direct-bias"}
    job = work(client.post("/console/new", data=fields, files=files).url.path.rpartition("/")[2])
    rows = client.get(f"/models/{job['model_id']}/scores").json()["scores"]
    assert job["warnings"] == [] and {"search-gap", "direct-bias"} < {r["benchmark"] for r in rows}


def test_a_sign_in_serves_this_site_alone_and_ends_with_its_key(connect):
    client = connect(api_keys=["old"])
    assert client.get("/", follow_redirects=False).headers["location"] == "/console/sign-in"
    assert client.post("/console/sign-in", data={"key": "é"}).status_code == 401
    cookie = client.post("/console/sign-in", data={"key": "old"}).history[0].headers["set-cookie"]
    assert "old" not in cookie and "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert client.get("/models").is_success
    refusal(client.post("/corpora", content="Hi.", headers={"origin": "http://127.0.0.1:1"}), 403)
    refusal(connect(api_keys=["new"]).get("/models", headers={"cookie": cookie}), 401)


def test_every_kind_of_model_has_a_report_and_a_page(client, work):
    def shown(id):
        assert client.get(f"/console/models/{id}").is_success
        return client.get(f"/models/{id}/report").raise_for_status().text

    assert "This is a base model" in shown(embed(client, "bert")["model_id"])
    id = work(submit(client, words=PAIRS))["model_id"]
    assert "has not been scored" in shown(id) and "no map of words" in shown(id)
    work(submit(client, kind="evaluate", model=id, benchmarks=["search-gap", "seat"]))
    assert all(words in shown(id) for words in ("Map of words", "seat was skipped", "torch 2"))
    data = export(client, id)
    client.delete(f"/models/{id}")
    assert "came with an import" in shown(client.post("/models", files={"file": data}).json()["id"])
    methods = [{"name": "adept", "params": {"steps": 2}}, "hard"]
    body = {"kind": "compare", "model": "gpt2", "words": PAIRS, "methods": methods}
    trained, closed_form, _ = work(client.post("/jobs", json=body).json()["id"])["result"]["rows"]
    assert "loss by step" in shown(trained["model_id"]) and "Bias by occupation" in shown(
        trained["model_id"]
    )
    assert "loss by step" not in shown(closed_form["model_id"])
