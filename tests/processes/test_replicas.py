"""Two API processes on one database, while an alias moves."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import httpx
import numpy as np

from adept.service.storage.schema import migrate
from tests.support.calls import CORPUS, embed, promote, store
from tests.support.servers import free_port, wait_for
from tests.support.tiny import random_prefix


def test_each_reply_is_one_models_and_all_processes_follow_each_move(stack, encoder):
    service, ports = stack.service(), [free_port(), free_port()]
    migrate(service.database)
    for port in ports:
        stack.spawn("serve", "--port", str(port))
    models = [store(service, "bert", random_prefix(encoder, seed)) for seed in (0, 1)]
    service.database.engine.dispose()
    texts, stop, seen = CORPUS[:100], threading.Event(), set()  # more than one batch
    expected = {id: encoder.embed(texts, random_prefix(encoder, n)) for n, id in enumerate(models)}
    assert not np.allclose(*expected.values(), atol=1e-3)

    def move(client, model):
        return promote(client, model, override="For a test.")

    def keep_asking(client):
        while not stop.is_set():
            reply = embed(client, "@live", texts)
            np.testing.assert_allclose(reply["embeddings"], expected[reply["model_id"]], atol=1e-5)
            seen.add((client, reply["model_id"]))

    connect = partial(httpx.Client, headers=stack.client.headers, timeout=120, trust_env=False)
    first, second = clients = [connect(base_url=f"http://127.0.0.1:{port}") for port in ports]
    with first, second, ThreadPoolExecutor(4) as pool:
        for client in clients:
            wait_for(partial(client.get, "/healthz"), "an API", ignoring=httpx.TransportError)
        move(first, models[0])
        askers = [pool.submit(keep_asking, client) for client in clients]
        try:
            for turn in range(6):
                list(pool.map(move, clients, models))  # at the same time
                now = move(clients[turn % 2], models[turn % 2])["model_id"]
                assert [embed(client, "@live")["model_id"] for client in clients] == [now, now]
                wait_for(lambda now=now: {(each, now) for each in clients} <= seen, "replies", 30)
        finally:
            stop.set()
            for asker in askers:
                asker.result()
        alias = first.get("/aliases/live").json()
        assert second.get("/aliases/live").json() == alias
    assert len(alias["history"]) > 6 and alias["history"][0]["model_id"] == alias["model_id"]
    for newer, older in pairwise(alias["history"]):
        assert newer["previous_model_id"] == older["model_id"] != newer["model_id"]
