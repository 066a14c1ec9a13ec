"""Runs scripts in the peers' own environment, which is made on first use."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ENVIRONMENT = Path(os.environ.get("CORPUSMILL_PEER") or HERE.parent / ".peer")


def ask(script: str, *arguments: object, apart: str = "") -> Any:
    """The JSON on the script's last line of output. A peer whose pins clash with the others' is `apart`."""
    environment, wanted = Path(f"{ENVIRONMENT}{apart}"), HERE / f"{apart or 'peer'}_requirements.txt"
    python, installed = environment / "bin/python", environment / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        print(f"Installing the peers in {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
        installed.write_text(wanted.read_text())
    done = subprocess.run([python, HERE / "peers" / script, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])
