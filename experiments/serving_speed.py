"""Compares embeddings over HTTP with sentence-transformers in this process.

    python experiments/serving_speed.py [--model NAME] [--texts N] [--rounds N] [--other URL]

The texts are WikiText-2 sentences, and none is sent twice. A shared machine's speed wanders, so the
cases take turns, each round on texts of the same lengths. The client shares the server's cores, and
its time counts, decoding included. Prompts are random, since speed does not depend on their values.

--other also measures an OpenAI-style server on loopback, such as http://127.0.0.1:7997/v1. It exits
with 1 if a target is missed.
"""

import argparse
import base64
import json
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

import adept
from adept.evaluation.datasets import Sources
from adept.evaluation.wikitext import read_wikitext
from adept.service.loopback import is_loopback
from tests.support.calls import store
from tests.support.stack import for_an_experiment, megabytes
from tests.support.tiny import random_prefix

CLIENTS, BULK, PROMPTS = 32, 256, 100
LOCAL, LONE = "sentence-transformers, in process", "1 client, prompt"


def send(url, models, texts, *, clients=1, size=BULK):
    """The vectors, and each request's seconds. Requests take the models in turn."""
    vectors = [None] * len(texts)
    address, starts = urlsplit(url), iter(range(0, len(texts), size))

    def client(_):
        seconds = []
        with closing(HTTPConnection(address.hostname, address.port)) as connection:
            for start in starts:
                began, part = time.perf_counter(), texts[start : start + size]
                model = models[start // size % len(models)]
                body = json.dumps({"model": model, "input": part, "encoding_format": "base64"})
                headers = {"Content-Type": "application/json"}
                connection.request("POST", f"{address.path}/embeddings", body.encode(), headers)
                reply = json.load(connection.getresponse())
                if len(reply.get("data", [])) != len(part):
                    sys.exit(f"{url} answered: {str(reply)[:300]}")
                vectors[start : start + size] = [vector(row["embedding"]) for row in reply["data"]]
                seconds.append(time.perf_counter() - began)
        return seconds

    with ThreadPoolExecutor(clients) as pool:
        waits = [each for seconds in pool.map(client, range(clients)) for each in seconds]
    return vectors, waits


send_singly = partial(send, clients=CLIENTS, size=1)


def vector(given):
    return np.frombuffer(base64.b64decode(given), "<f4") if type(given) is str else np.array(given)


def dealt(encoder, hands, size):
    """Lists of different sentences, whose lengths are alike from list to list."""
    sentences = list(dict.fromkeys(read_wikitext(Sources.from_environment())))
    rng = random.Random(0)
    if hands * size > len(sentences):
        sys.exit(f"There are only {len(sentences)} sentences. Lower --texts or --rounds.")
    texts = rng.sample(sentences, hands * size)
    lengths = [len(text.ids) for text in encoder.tokenize(texts)]
    print(f"{min(lengths)} to {max(lengths)} tokens a text, {np.mean(lengths):.0f} on average")
    ordered = [texts[i] for i in np.argsort(lengths)]
    rows = [rng.sample(ordered[i : i + hands], hands) for i in range(0, len(texts), hands)]
    return map(list, zip(*rng.sample(rows, size), strict=True))


def measure(options, stack):
    encoder = adept.Encoder(options.model, device="cpu")
    service = stack.service()
    prompts = [
        store(service, options.model, random_prefix(encoder, seed, length=40))
        for seed in range(PROMPTS)
    ]
    url, local = f"{stack.client.base_url}/v1", SentenceTransformer(options.model)
    cases = {
        LOCAL: local.encode,
        "bulk, base": partial(send, url, [options.model]),
        "bulk, prompt": partial(send, url, prompts[:1]),
        "32 clients, base": partial(send_singly, url, [options.model]),
        "32 clients, prompt": partial(send_singly, url, prompts[:1]),
    }
    cases[LONE] = partial(send, url, prompts[:1], size=1)
    if options.other:
        other = options.other.rstrip("/"), [options.other_model or options.model]
        cases["other: bulk"] = partial(send, *other)
        cases["other: 32 clients"] = partial(send_singly, *other)
    cases["32 clients, 100 prompts"] = partial(send_singly, url, prompts)
    hands = dealt(encoder, len(cases) * (options.rounds + 1), options.texts)
    for name, case in cases.items():  # warms up, and loads the prompts last
        before, texts = megabytes(stack.api.pid, "VmRSS"), next(hands)[:BULK]
        found = case(texts)[0]
        if name in ("bulk, base", "other: bulk"):
            print(f"{name} is within {np.abs(found - local.encode(texts)).max():.0e} of {LOCAL}")
    seconds, waits = defaultdict(list), defaultdict(list)  # for a text, and for a request
    for turn in range(options.rounds):
        for name in list(cases)[:: -1 if turn % 2 else 1]:
            texts = next(hands)[: options.texts // 4 if name == LONE else None]
            began = time.perf_counter()
            result = cases[name](texts)
            seconds[name].append((time.perf_counter() - began) / len(texts))
            waits[name] += result[1] if "client" in name else []
    return seconds, waits, megabytes(stack.api.pid, "VmRSS") - before


def report(seconds, waits, added):
    """Whether every target is met."""
    ratios = {name: sum(seconds[LOCAL]) / sum(each) for name, each in seconds.items()}
    print(f"{'':<34}{'texts/s':>8}{'ratio':>7}{'by round':>14}{'p50, ms':>9}{'p99, ms':>9}")
    for name, each in seconds.items():
        rounds = np.divide(seconds[LOCAL], each)
        line = f"{name:<34}{1 / np.mean(each):8.0f}{ratios[name]:7.2f}"
        line += f"{rounds.min():6.2f} to {rounds.max():.2f}"
        latencies = np.percentile(waits[name], [50, 99]) if waits[name] else []
        print(line + "".join(f"{1000 * wait:9.0f}" for wait in latencies))
    costs = [
        ratios[f"{way}, base"] / ratios[f"{way}, prompt"] - 1 for way in ("bulk", "32 clients")
    ]
    print(f"A prompt costs {costs[0]:+.1%} in bulk, and {costs[1]:+.1%} with 32 clients.")
    print(f"{PROMPTS} prompts in use add {added:.0f} MB to the API's memory.")
    bulk = min(ratios["bulk, base"], ratios["bulk, prompt"])
    fast = bulk >= 1 and ratios["32 clients, prompt"] >= 0.7
    return fast and max(costs) <= 0.15 and added < 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--texts", type=int, default=512, help="for each case in each round")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--other", metavar="URL", help="a base URL, without /embeddings")
    parser.add_argument("--other-model", help="what that server calls the model")
    options = parser.parse_args()
    if options.other and not is_loopback(urlsplit(options.other).hostname or ""):
        parser.error("--other takes a server on this machine, such as http://127.0.0.1:7997/v1")
    with for_an_experiment(threads=torch.get_num_threads()) as stack:
        met = report(*measure(options, stack))
    sys.exit(not met)


if __name__ == "__main__":
    main()
