"""datatrove's time to tokenize, shuffle and write a folder of JSONL: datatrove_tokens.py TOKENIZER WARM_UP FOLDER"""

import os
import sys
import tempfile
import time

os.environ["TOKENIZERS_PARALLELISM"] = "false"

from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer

with tempfile.TemporaryDirectory() as output:
    step = DocumentTokenizer(output, sys.argv[1], eos_token="<|endoftext|>", seed=0)
    for folder in sys.argv[2:]:
        started = time.process_time()
        step.run(JsonlReader(folder).run())
print(time.process_time() - started)
