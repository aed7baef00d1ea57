"""A new agent, which is tried out before the running one gives way to it."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Dict

from .errors import Unreadable
from .parsing import parse


def files_of(agent_json: str | bytes) -> dict[str, bytes]:
    sources = parse(agent_json, Dict[str, str], "agent.json")
    return {f"agent/{name}": text.encode() for name, text in sources.items()}


def try_out(folder: Path) -> None:
    """Only the agent in `folder` can tell whether its configuration is readable, as the format may be new."""
    command = ["timeout", "120", sys.executable, "-m", "agent", "check"]
    trial = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    # The agent of release 0.1.0 has no such command, and answers with its usage.
    if trial.returncode not in (0, os.EX_USAGE):
        raise Unreadable(
            f"The new agent ended with status {trial.returncode}: {trial.stderr.strip()[-2000:]}"
        )
