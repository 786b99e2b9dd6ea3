import pytest

pytest.register_assert_rewrite("tests.deploy.image", "tests.deploy.programs")

from tests.deploy.image import Image  # noqa: E402


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))
