import pytest

from tests.support.stack import STACKS, installation


@pytest.fixture(params=STACKS)
def stack(request, tmp_path, folders):
    postgres = request.getfixturevalue("postgres") if request.param != "sqlite" else None
    with installation(tmp_path, folders.values(), postgres) as stack:
        yield stack
