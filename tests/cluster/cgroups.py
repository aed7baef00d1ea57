"""The run's cgroups, below those that it was started in: they cap its memory, and hold each VM's own."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from tests.cluster import host

UNIFIED = "unified"
_MOUNTS = host.SCRATCH / "cgroups"
_FOR_SLURM = ("memory", "freezer", "devices", "cpuacct")
_HIERARCHIES = [line.split(":")[1] for line in Path("/proc/self/cgroup").read_text().splitlines()]
# The options that mount each controller of cgroup v1, which Rocky 8 has too.
V1 = {name: found for name in _FOR_SLURM for found in _HIERARCHIES if name in found.split(",")}
CONFINE_JOBS = len(V1) == len(_FOR_SLURM)


def make(name):
    """A group in each hierarchy."""
    groups = {hierarchy: _MOUNTS / hierarchy / name for hierarchy in (UNIFIED, *V1)}
    for group in groups.values():
        group.mkdir(exist_ok=True)
    return groups


def inside(groups, command):
    joins = "".join(f'echo 0 >"{group}/cgroup.procs" && ' for group in groups)
    return ["sh", "-c", f'{joins}exec "$@"', "sh", *map(str, command)]


class Run:
    """These groups are the one thing that would outlast the namespaces."""

    def __init__(self, name, memory):
        self.name, self._peak = name, 0
        kinds = {UNIFIED: ["cgroup2"]} | {name: ["cgroup", "-o", options] for name, options in V1.items()}
        for hierarchy, kind in kinds.items():
            (_MOUNTS / hierarchy).mkdir(parents=True)
            # From a cgroup namespace this shows only our own subtree, and changes no option of the machine.
            host.run("unshare", "--cgroup", "mount", "-t", *kind, "none", _MOUNTS / hierarchy)
        self._groups = make(name)
        self._memory = self._groups.get("memory", self._groups[UNIFIED])
        limit = self._memory / ("memory.limit_in_bytes" if "memory" in V1 else "memory.max")
        self._capped = limit.exists()
        if self._capped:
            limit.write_text(str(memory))
            threading.Thread(target=self._measure, daemon=True).start()

    def inside(self, command):
        return inside([self._memory], command)

    def _measure(self):
        """Files that are merely cached do not count: the kernel takes those back."""
        held = ("total_rss", "total_shmem") if "memory" in V1 else ("anon", "shmem")
        with suppress(OSError):
            while True:
                sizes = dict(map(str.split, (self._memory / "memory.stat").read_text().splitlines()))
                self._peak = max(self._peak, sum(int(sizes[kind]) for kind in held))
                time.sleep(0.5)

    def report(self):
        if not self._capped:
            return "This machine gave the run no memory controller, so its memory was not capped."
        return f"Its memory peaked at {self._peak / 1e9:.1f} GB."

    def remove(self):
        deadline = time.monotonic() + 30
        for group in self._groups.values():
            while group.exists() and time.monotonic() < deadline:
                for folder, _, _ in os.walk(group, topdown=False):
                    with suppress(OSError):  # busy until the kernel has ended its processes
                        os.rmdir(folder)
                time.sleep(0.05)
