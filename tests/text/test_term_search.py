import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text.term_search import Patterns

at_word_starts = st.builds(str.__add__, st.sampled_from([" a", " b", "한"]), st.text("ab 한", min_size=1, max_size=16))


@given(st.lists(at_word_starts, min_size=1, unique=True), st.text("ab 한", max_size=60), st.integers(4040, 4100))
def test_patterns_that_start_at_a_word_are_found_across_blocks(patterns, text, padding):
    data = b"x" * padding + (text + patterns[0]).encode()
    matches = re.finditer("|".join(sorted(patterns, key=len, reverse=True)).encode(), data)
    expected = [[patterns.index(match[0].decode()), match.start()] for match in matches]
    assert Patterns(patterns).find(np.frombuffer(data, np.uint8)).tolist() == expected
