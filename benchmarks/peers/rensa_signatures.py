"""rensa's time from text to 112 MinHash values of lower-case word 5-grams: rensa_signatures.py FILE.jsonl"""

import json
import sys
import time

from rensa import RMinHash

with open(sys.argv[1], encoding="utf-8") as lines:
    texts = [json.loads(line)["text"] for line in lines]
started = time.process_time()
for text in texts:
    words = text.lower().split()
    signature = RMinHash(num_perm=112, seed=0)
    signature.update(list(map(" ".join, zip(*(words[k:] for k in range(5)), strict=False))))
    signature.digest()
print(time.process_time() - started)
