import pytest

from tests.support.stack import Stack


@pytest.fixture(params=["sqlite", "postgresql+redis"])
def stack(request, tmp_path, folders):
    settings = {"allowed_models": ",".join(map(str, folders.values()))}
    if request.param != "sqlite":
        settings |= {
            "database_url": request.getfixturevalue("postgres").new_database(),
            "broker_url": request.getfixturevalue("redis").url,
            "store_url": (tmp_path / "shared-store").as_uri(),
            "api_keys": "test-key",
        }
    with Stack(tmp_path, **settings) as stack:
        yield stack
