"""The accuracy that docs/safety.md states. Skipped where the public data is absent."""

import pytest
import safety
from public_data import DATA

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("en_web, Adult", 0.75, 1),
        ("en_web, other topics", 0, 12 / 1972),
        ("en_wikipedia", 0, 0.002),
        ("ko_wikipedia", 0, 0.002),
        ("ko_news", 0, 0.005),
        ("ko_beep, toxic threads", 0.8, 1),
        ("ko_beep, clean threads", 0, 0.05),
        ("ko_web_excerpts, spam", 14 / 19, 1),
    ],
)
def test_what_toxicity_removes(name, least, most):
    assert least <= safety.removed(safety.SETS[name]()) <= most


@pytest.mark.parametrize("label", ["ADDRESS", "ACCOUNT"])
def test_korean_addresses_and_accounts(label):
    gone, total = safety.masked_share("ko_synth", label)
    assert gone >= 0.98 * total
