"""Measures embed jobs: their memory on many documents, and their speed against bulk serving.

    python experiments/embed_jobs.py memory [--documents N]
    python experiments/embed_jobs.py speed [--model NAME] [--documents N] [--rounds N]

`memory` embeds a tenth of the documents and then all of them, with a tiny model, and downloads
the files. Each size has fresh processes, started after the upload so that its peak is not counted.

`speed` has a job and `/v1/embeddings` take turns, each on WikiText-2 sentences of the same lengths.
A job is timed from its submission to the end of its download.

It exits with 1 if memory grows by a tenth, or if jobs reach under 90% of the serving rate.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import pyarrow.parquet as pq
import torch
from serving_speed import dealt, send

import adept
from adept.evaluation.datasets import Sources
from adept.evaluation.wikitext import read_wikitext
from tests.support import tiny
from tests.support.calls import upload_documents
from tests.support.stack import for_an_experiment, megabytes


def embed(stack, model, dataset, ids):
    with adept.Client(str(stack.client.base_url)) as client:
        job = client.wait(client.embed_dataset(model, dataset).id)
        client.vectors(job.id, file := stack.folder / "vectors.parquet")
    if pq.read_table(file, columns=["id"])["id"].to_pylist() != ids:
        sys.exit("The file does not have each document once, in order.")


def peaks(model, count):
    sentences = cycle(read_wikitext(Sources.from_environment()))
    texts = {f"{n:07}": next(sentences) for n in range(count)}
    with for_an_experiment(allowed_models=model) as stack:
        dataset = upload_documents(stack.client, texts)
        uploading = megabytes(stack.api.pid)
        stack.stop()
        stack.start()
        began = time.perf_counter()
        embed(stack, "bert", dataset, list(texts))
        print(f"{count:,} documents took {time.perf_counter() - began:.0f} s.")
        print(f"Their upload took the API to {uploading:.0f} MB.")
        return {"API": megabytes(stack.api.pid), "worker": megabytes(stack.worker_id())}


def memory(options):
    many = options.documents or 100_000
    with tempfile.TemporaryDirectory() as folder:
        model = tiny.build(Path(folder, "bert"), "bert")
        small, large = (peaks(model, count) for count in (many // 10, many))
    for name, before in small.items():
        print(f"{name:<8}{before:6.0f} MB{large[name]:6.0f} MB{large[name] / before:7.2f}")
    return all(large[name] < 1.1 * small[name] for name in small)


def speed(options):
    count, seconds = options.documents or 4096, defaultdict(list)
    hands = dealt(adept.Encoder(options.model, device="cpu"), 2 * (options.rounds + 1), count)
    with for_an_experiment(threads=torch.get_num_threads()) as stack:
        for turn in range(options.rounds + 1):  # The first warms both up.
            for way in ("job", "serving")[:: -1 if turn % 2 else 1]:
                texts = {
                    str(n): text for n, text in enumerate(next(hands)[: count if turn else 256])
                }
                dataset, began = upload_documents(stack.client, texts), time.perf_counter()
                if way == "job":
                    embed(stack, options.model, dataset, list(texts))
                else:
                    send(f"{stack.client.base_url}/v1", [options.model], list(texts.values()))
                seconds[way] += [time.perf_counter() - began] if turn else []
    for way, each in seconds.items():
        print(f"{way:<8}{count * len(each) / sum(each):6.0f} texts/s")
    ratio = sum(seconds["serving"]) / sum(seconds["job"])
    rounds = [a / b for a, b in zip(seconds["serving"], seconds["job"], strict=True)]
    print(f"A job has {ratio:.0%} of the rate; by round, {min(rounds):.0%} to {max(rounds):.0%}.")
    return ratio >= 0.9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["memory", "speed"])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--documents", type=int, help="by default 100,000, or 4,096 for speed")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    sys.exit(not (memory if options.what == "memory" else speed)(options))


if __name__ == "__main__":
    main()
