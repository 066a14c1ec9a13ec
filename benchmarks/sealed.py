"""An S3 server and a Ray cluster, for benchmarks and tests, in a network namespace that has only loopback.

Both would otherwise speak to the outside: Ray asks cloud metadata addresses where it is.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

SEAL = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
S3_PORT, BUCKET = 8333, "corpora"
KEY, SECRET = "made-up-key", "made-up-secret"
ENVIRONMENT = {
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3_PORT}",
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_QUIET_RAY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}


@cache
def can_seal() -> bool:
    return bool(shutil.which("unshare")) and not subprocess.run([*SEAL, "true"], capture_output=True).returncode


def require_seal() -> None:
    if [name for _, name in socket.if_nameindex() if name != "lo" and _is_up(name)]:
        raise RuntimeError("this must run in a network namespace that has only loopback")


def _is_up(interface: str) -> bool:
    shown = subprocess.run(["ip", "-json", "link", "show", interface], capture_output=True, check=True).stdout
    return "UP" in json.loads(shown)[0]["flags"]


@contextmanager
def s3_server() -> Iterator[None]:
    """SeaweedFS, with one bucket."""
    require_seal()
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
        options += ["-volume.max=100", "-s3", f"-s3.port={S3_PORT}", "-s3.config=s3.json"]
        with subprocess.Popen(["weed", "server", "-dir=.", *options], cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                _wait_until_it_serves()
                yield
            finally:
                server.kill()


def _wait_until_it_serves() -> None:
    """It takes writes a moment before it can give them back."""
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    once, probe = Config(retries={"total_max_attempts": 1}), {"Bucket": BUCKET, "Key": "probe"}
    address = ENVIRONMENT["AWS_ENDPOINT_URL"]
    client = Session().create_client(
        "s3", "us-east-1", endpoint_url=address, aws_access_key_id=KEY, aws_secret_access_key=SECRET, config=once
    )
    for _ in range(600):
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            client.put_object(Body=(content := os.urandom(200_000)), **probe)
            if client.get_object(**probe)["Body"].read() == content:
                return
        time.sleep(0.2)
    raise TimeoutError("the S3 server did not start")


@contextmanager
def ray_cluster(*nodes: dict[str, int]) -> Iterator[Any]:
    """A node for each set of options, the first as head. Sets RAY_ADDRESS meanwhile."""
    require_seal()
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        before = dict(os.environ)
        cache_folder = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")  # has the compiled kernels
        os.environ.update(_QUIET_RAY, HOME=home, RAY_TMPDIR=home, XDG_CACHE_HOME=cache_folder)
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for options in nodes:
                add_node(cluster, **options)
            os.environ["RAY_ADDRESS"] = cluster.address
            yield cluster
        finally:
            cluster.shutdown()
            os.environ.clear()
            os.environ.update(before)


def add_node(cluster: Any, **options: int) -> Any:
    return cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, **options)
