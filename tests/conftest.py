import os

import pytest
import torch
from hypothesis import settings as hypothesis_settings

from adept.encoders.encoder import Encoder
from tests.support import tiny
from tests.support.servers import Postgres, Redis

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

# Tests must never touch the installation that the shell is set up for.
for name in [name for name in os.environ if name.startswith("ADEPT_")]:
    if name != "ADEPT_DATASETS_DIR":
        del os.environ[name]


@pytest.fixture(autouse=True)
def threads(request):
    """Tiny models run fastest on one thread."""
    before = torch.get_num_threads()
    if not request.node.get_closest_marker("hub"):
        torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {name: tiny.build(root / name, name) for name in tiny.ARCHITECTURES}


@pytest.fixture(scope="session")
def encoder(folders):
    return Encoder(folders["bert"], device="cpu")


@pytest.fixture(scope="session", params=tiny.ARCHITECTURES)
def any_encoder(request, folders):
    return Encoder(folders[request.param], device="cpu")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def redis():
    server = Redis()
    yield server
    server.stop()


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
