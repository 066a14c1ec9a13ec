import uuid

import pytest
import sealed
from demo_crawl import article
from support import jsonl


@pytest.fixture(scope="session")
def s3():
    import s3fs

    with sealed.s3_server():
        yield s3fs.S3FileSystem(use_listings_cache=False)


class Place:
    """A folder of its own in the bucket, with two input files."""

    def __init__(self, s3):
        self.s3, self.url = s3, f"s3://{sealed.BUCKET}/{uuid.uuid4().hex} 한글"
        self.put("in/a.jsonl", [article(seed % 150) for seed in range(300)])
        self.put("in/b.jsonl", [article(seed, "ko") for seed in range(20)])

    def put(self, path, content):
        self.s3.pipe_file(f"{self.url}/{path}", content if isinstance(content, bytes) else jsonl(content))

    def files(self, folder):
        root = f"{self.url}/{folder}/".removeprefix("s3://")
        return {path.removeprefix(root): self.s3.cat_file(path) for path in self.s3.find(root)}


@pytest.fixture
def place(s3):
    return Place(s3)
