"""Looks for a string by reading the text."""

import pyarrow.compute as pc

from corpusmill.search.hits import Found, Hit, hit_at
from corpusmill.search.parts import Part


def scan(phrase: str, limit: int, part: Part) -> list[Found]:
    results = []
    for table in part.tables():
        # As a pattern, since RE2 searches several times as fast as Arrow's plain matcher.
        rows = table.filter(
            pc.match_substring_regex(table["text"], "".join(f"\\x{{{ord(char):x}}}" for char in phrase))
        )
        count, hits = 0, list[Hit]()
        for row in rows.to_pylist():
            offset = -1
            while (offset := row["text"].find(phrase, offset + 1)) >= 0:
                count += 1
                hits += [hit_at(**row, offset=offset, phrase=phrase)] if len(hits) < limit else []
        results.append(Found(phrase, count, len(rows), hits))
    return results
