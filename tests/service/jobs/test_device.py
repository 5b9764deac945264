"""A GPU that cannot be used is never passed over in silence, and one that fails costs no job."""

import threading

import pytest
import torch

from adept.encoders import device
from adept.encoders.encoder import Encoder
from adept.service.jobs.runner import DeviceFailed, run_job
from tests.support.calls import CORPUS, embed, submit, upload_documents

TOO_OLD = "The NVIDIA driver on your system is too old (found version 12040)"


@pytest.fixture
def old_driver(monkeypatch, tmp_path):
    """As torch behaves when its CUDA is newer than the driver."""

    def fail():
        raise RuntimeError(f"{TOO_OLD}.\nPlease update your GPU driver.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    monkeypatch.setattr(device.shutil, "which", lambda name: name)
    device._log_once.cache_clear()


def test_auto_takes_the_cpu_and_says_why(client, work, old_driver, caplog):
    id = submit(client)
    assert client.get(f"/jobs/{id}").json()["device"] is None
    job = work(id)
    assert (job["status"], job["device"]) == ("succeeded", "cpu")
    assert any(TOO_OLD in warning for warning in job["warnings"])
    assert [r.levelname for r in caplog.records if TOO_OLD in r.getMessage()] == ["WARNING"]


def test_cuda_fails_with_the_cause(connect, work, old_driver):
    error = work(submit(connect(device="cuda")))["error"]
    assert error["code"] == "device_unavailable" and TOO_OLD in error["message"]


def test_a_fatal_error_skips_no_benchmark_and_queues_the_job_again(
    service, client, work, monkeypatch
):
    def fail(*_, **__):
        raise torch.AcceleratorError("CUDA error: device-side assert triggered")

    id = submit(client, kind="evaluate", benchmarks=["drift"])
    with monkeypatch.context() as patch, pytest.raises(DeviceFailed):
        patch.setattr(Encoder, "states", fail)
        run_job(service, id, threading.Event())
    assert client.get(f"/jobs/{id}").json()["status"] == "queued"
    job = work(id)
    assert (job["status"], job["attempt"], job["warnings"]) == ("succeeded", 2, [])


def test_a_gpu_that_failed_before_the_job_ends_the_worker_too(service, client, work, monkeypatch):
    def fail(_):
        raise torch.AcceleratorError("CUDA error: unspecified launch failure")

    id = submit(client, kind="evaluate", benchmarks=["drift"])
    with monkeypatch.context() as patch, pytest.raises(DeviceFailed):
        patch.setattr(service.settings, "device", "cuda")
        patch.setattr(device, "_run_a_kernel", fail)
        run_job(service, id, threading.Event())
    assert work(id)["status"] == "succeeded"


def test_a_setting_lowers_the_batch_of_requests_and_of_jobs(connect, work, monkeypatch):
    def spy(encoder, texts, *arguments, **options):
        sizes.append(len(texts))
        return states(encoder, texts, *arguments, **options)

    client, sizes, states = connect(batch_tokens=1), [], Encoder.states
    monkeypatch.setattr(Encoder, "states", spy)
    embed(client, "bert", CORPUS[:5])
    dataset = upload_documents(client, {f"d{n}": text for n, text in enumerate(CORPUS[:5])})
    for fields in (
        {"kind": "embed", "dataset": dataset},
        {"kind": "evaluate", "benchmarks": ["drift"]},
    ):
        assert work(submit(client, **fields))["status"] == "succeeded"
    assert len(sizes) > 10 and set(sizes) == {1}
