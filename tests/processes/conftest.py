import pytest

from tests.support.stack import STACKS, Stack, installation


@pytest.fixture(params=STACKS)
def stack(request, tmp_path, folders):
    postgres = request.getfixturevalue("postgres") if request.param != "sqlite" else None
    with installation(tmp_path, folders.values(), postgres) as stack:
        yield stack


@pytest.fixture(scope="module")
def keyed_stack(tmp_path_factory, folders):
    """One running installation for a whole file of tests."""
    folder = tmp_path_factory.mktemp("keyed")
    with Stack(folder, allowed_models=folders["bert"], api_keys="key") as stack:
        stack.start()
        yield stack
