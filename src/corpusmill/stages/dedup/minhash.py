"""Near copies.

A document goes if an earlier near copy stays, and stays once all of those have gone. So nothing is merged
transitively: with A like B and B like C, only B goes. Each round decides what it can within a range of shards, and
asks the others for the rest.
"""

import numpy as np

from corpusmill.stages.corpus import (
    Corpus,
    Mail,
    Records,
    Shuffle,
    Verdict,
    look_up,
    run_starts,
    shard_start,
    to_documents,
    unique_pairs,
)
from corpusmill.stages.dedup.clusters import DEDUPLICATOR, cluster_sizes
from corpusmill.stages.dedup.near_pairs import NearPairs
from corpusmill.text.settling import GOES, STAYS, UNDECIDED, settle


class MinHash(NearPairs):
    """Remove near copies. The earliest stays, and each removal is verified against it."""

    title = "minhash"
    uses = DEDUPLICATOR

    def decide(self, corpus: Corpus) -> Verdict:
        decided = corpus.reduce(_decide, self.near_pairs(corpus))
        removed: list[Shuffle] = [decided["removed"]]
        while decided["pairs"]:
            answers = corpus.reduce(_answer, decided["questions"], decided["fates"])["answers"]
            decided = corpus.reduce(_decide, decided["pairs"], answers)
            removed.append(decided["removed"])
        together = corpus.merge(*removed)
        return Verdict(together, "near_duplicate", self.threshold, cluster_sizes(corpus, together))


def _decide(pairs: Records, answers: Records | None = None) -> dict[str, Mail]:
    order = np.lexsort((pairs["twin"], pairs["key"]))
    member, twin, value = (pairs[column][order] for column in ("key", "twin", "value"))
    twin_fates = np.full(len(twin), UNDECIDED)
    if answers:
        twin_fates = pairs["twin_fate"][order]
        answered, places = look_up(answers["twin"], twin)
        twin_fates[answered] = answers["fate"][places]

    starts = run_starts(member)
    documents, twin_places = member[starts], np.full(len(twin), -1)
    here, places = look_up(documents, twin)
    twin_places[here] = places
    fates, links = settle(np.append(np.flatnonzero(starts), len(member)), twin_places, twin_fates)

    gone = links[fates == GOES]
    waiting = (fates == UNDECIDED)[np.cumsum(starts) - 1] & (twin_fates != GOES)
    open_question = waiting & (twin_fates == UNDECIDED)
    asked, askers = unique_pairs(twin[open_question], shard_start(member[open_question]))
    return {
        "removed": to_documents(member[gone], twin=twin[gone], value=value[gone]),
        "pairs": to_documents(member[waiting], twin=twin[waiting], value=value[waiting], twin_fate=twin_fates[waiting]),
        "questions": to_documents(asked, asker=askers),
        "fates": to_documents(documents, fate=fates),
    }


def _answer(questions: Records, fates: Records) -> dict[str, Mail]:
    fate = np.full(len(questions), STAYS)  # a document with no earlier copy has no record
    found, places = look_up(fates["key"], questions["key"])
    fate[found] = fates["fate"][places]
    return {"answers": to_documents(questions["asker"], twin=questions["key"], fate=fate)}
