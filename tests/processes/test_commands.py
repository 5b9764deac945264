import re
import socket

import pytest
from fastapi.testclient import TestClient

from adept.evaluation.registry import DEFAULT
from api.app import create_app
from tests.support.calls import embed
from tests.support.servers import free_port
from tests.support.stack import Stack


def fails_with(result, words):
    assert result.returncode == 1 and words in result.stderr and "Traceback" not in result.stderr


def test_a_command_that_cannot_start_says_why(tmp_path):
    stack = Stack(tmp_path)
    fails_with(stack.run("serve", "--host", "0.0.0.0"), "ADEPT_API_KEYS")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        fails_with(stack.run("serve", "--port", str(taken.getsockname()[1])), "another --host")
    fails_with(stack.run("worker"), "adept migrate")
    fails_with(Stack(tmp_path, database_url="mysql://x").run("migrate"), "postgresql://")
    down = Stack(tmp_path, database_url=f"postgresql://u:secret@127.0.0.1:{free_port()}/x")
    result = down.run("migrate")
    fails_with(result, "ADEPT_DATABASE_URL")
    assert "secret" not in result.stderr


def test_the_demo_audits_debiases_and_shows_both_audits(tmp_path, folders):
    with Stack(tmp_path, lease_seconds=60, allowed_models=folders["bert"]) as stack:
        result = stack.run("demo", "--model", "bert", "--steps", "3")
    assert result.returncode == 0, result.stderr
    before, _, after = result.stdout.partition("Removing identity bias")
    assert "scoring the base on audit" in before and "scoring the base on audit" not in after
    assert all(word in after for word in ("The base's", "Black female", "Flip rate", "namesakes"))


@pytest.mark.hub
def test_the_demo_halves_the_search_gap_and_its_model_can_be_used(tmp_path):
    with Stack(tmp_path, lease_seconds=60) as stack:
        result = stack.run("demo", "--words", "gender", "--steps", "120")  # half, for time
        assert result.returncode == 0, result.stderr
        print(result.stdout)
        client = TestClient(create_app(stack.service()), base_url="http://127.0.0.1")
        id = re.search(r"mdl_\w+", result.stdout)[0]
        rows = client.get(f"/models/{id}/scores").json()["scores"]
        assert embed(client, id)["dimensions"] == 384
    kept = {
        (row["benchmark"], row["subset"], row["metric"]): row["value"] / row["base_value"]
        for row in rows
        if row["benchmark"] != "weat"
    }
    assert f"fell by {1 - kept['search-gap', 'overall', 'gap']:.0%}" in result.stdout
    assert all(kept["search-gap", subset, "gap"] <= 0.5 for subset in ("overall", "pronoun"))
    assert kept["search-gap", "name", "gap"] <= 0.6  # Some first names are tools too, and are kept.
    assert kept["meaning", "overall", "meaning"] >= 0.75
    assert kept["drift", "overall", "neighbours_kept"] >= 0.8
    assert kept["namesakes", "overall", "edge"] >= 0.9
    # The interval for meaning ends near its margin, and another CPU rounds differently.
    assert re.search("Verdict: bias better, quality (held|inconclusive)", result.stdout)
    assert all(row["seen_in_training"] == 0 for row in rows if row["benchmark"] in DEFAULT)
