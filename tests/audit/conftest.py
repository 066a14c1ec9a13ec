import shutil
from pathlib import Path

import pytest
from auditing import finished


@pytest.fixture(scope="session")
def shared_output(tmp_path_factory):
    return finished(tmp_path_factory.mktemp("audit"))


@pytest.fixture
def out(shared_output):
    """A test's own copy of a finished run, with no work/."""
    return Path(shutil.copytree(shared_output, "out"))
