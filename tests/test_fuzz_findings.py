"""The fuzzer's targets, on their seeds and on each input that once broke one."""

import io
import zipfile

import pytest
from targets import TARGETS, seeds


def zip_with_no_name():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a", "text")
    return content.getvalue().replace(b"aPK\x05\x06", b"\0PK\x05\x06")  # a name ends at a zero byte


FINDINGS = {
    "an entry of a ZIP file with no name": ("reader", b"\x06" + zip_with_no_name()),
    "a CSV heading that is not UTF-8": ("reader", b"\x02text,a\xff\n" + "가나다라마바사,1\n".encode()),
    "a carriage return in the last block of a CSV file": ("reader", b"\x02\xb7\r&\0\xff\n\x02\xb7\r\0\xff"),
}


@pytest.mark.parametrize("name", FINDINGS)
def test_a_finding_stays_mended(name):
    target, data = FINDINGS[name]
    TARGETS[target](data)


@pytest.mark.parametrize("target", TARGETS)
def test_the_targets_take_their_seeds(target):
    for seed in seeds(target):
        TARGETS[target](seed)
