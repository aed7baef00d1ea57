"""Makes a slurm.conf with which slurmctld starts no job, so that the agent can put things in order first.

It changes no partition's state, which Slurm would keep afterwards under `ReconfigFlags=KeepPartState`.
"""

from __future__ import annotations

import re

# These turn off the start at submission, the main scheduler and backfill.
_NO_SCHEDULING = ("defer", "sched_interval=-1", "bf_interval=-1")
_OVERRIDDEN = ("defer", "sched_interval=", "bf_interval=")


def conf(original: bytes, **parameters: int) -> bytes:
    """Returns `original` with scheduling turned off, and with `parameters` in place of its own."""
    text = original.decode()
    own = re.findall(r'(?im)^\s*SchedulerParameters="?([^\s"#]*)', text)
    options = own[-1].split(",") if own else []
    kept = [option for option in options if option and not option.lower().startswith(_OVERRIDDEN)]
    values = {"SchedulerParameters": ",".join([*_NO_SCHEDULING, *kept]), **parameters}
    others = re.sub(rf"(?im)^[ \t]*(?:{'|'.join(values)})=\S*", "", text)
    return "".join([others, "\n", *(f"{key}={value}\n" for key, value in values.items())]).encode()
