"""Fuzz a target with Numba's bounds checks on: python fuzz/run.py TARGET FOLDER [libFuzzer's options]

FOLDER keeps the corpus, the checked kernels and each finding. Add a finding to tests/test_fuzz_findings.py.
"""

import os
import sys
from pathlib import Path

import atheris

name, folder, *options = sys.argv[1:]
corpus = Path(folder) / name
corpus.mkdir(parents=True, exist_ok=True)
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "CORPUSMILL_CACHE": str(Path(folder) / "kernels")}

# Numba cannot compile instrumented code, so coverage comes from the modules that have no kernel.
source = Path(__file__).parents[1] / "src"
plain = [path for path in source.rglob("*.py") if "corpusmill.text.jit" not in path.read_text(encoding="utf-8")]
modules = {".".join(path.relative_to(source).with_suffix("").parts) for path in plain}

from targets import TARGETS, seeds  # noqa: E402

for number, seed in enumerate(seeds(name)):
    (corpus / f"seed-{number}").write_bytes(seed)
    TARGETS[name](seed)
for module in modules.intersection(sys.modules):
    for member in vars(sys.modules[module]).values():
        for function in vars(member).values() if isinstance(member, type) else [member]:
            if getattr(function, "__module__", None) == module and type(function).__name__ == "function":
                atheris.instrument_func(function)

atheris.Setup(
    [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", "-max_len=4096", "-timeout=60", *options], TARGETS[name]
)
atheris.Fuzz()
