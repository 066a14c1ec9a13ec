"""Runs the tests of S3 and Ray, which are in sealed/, in a network namespace that has only loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sealed import ENVIRONMENT, SEAL, can_seal


def test_s3_and_ray():
    pytest.importorskip("s3fs")
    pytest.importorskip("ray")
    if not (can_seal() and shutil.which("weed")):
        pytest.skip("needs network namespaces, and SeaweedFS's `weed`")
    checks = sorted(map(str, Path(__file__).with_name("sealed").glob("*_checks.py")))
    finished = subprocess.run(
        [*SEAL, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *checks],
        env=os.environ | ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
