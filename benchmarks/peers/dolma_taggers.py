"""The processor seconds that Dolma's Gopher and C4 taggers take on a JSONL file, without reading or writing."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

# Dolma downloads NLTK's data at import unless this folder exists. Neither tagger reads it.
os.environ["NLTK_DATA"] = tempfile.mkdtemp()
for name in ("punkt/PY3", "punkt_tab"):
    Path(os.environ["NLTK_DATA"], "tokenizers", name).mkdir(parents=True)

from dolma.core.data_types import InputSpec  # noqa: E402
from dolma.taggers.c4 import FasterC4Tagger  # noqa: E402
from dolma.taggers.gopher import GopherTagger  # noqa: E402

with open(sys.argv[1], encoding="utf-8") as lines:
    documents = [InputSpec(id="", text=json.loads(line)["text"], source="", version="") for line in lines]
taggers, started = (GopherTagger(), FasterC4Tagger()), time.process_time()
for document in documents:
    for tagger in taggers:
        tagger.tag(document)
print(time.process_time() - started)
