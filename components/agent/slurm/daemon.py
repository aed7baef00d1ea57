"""Applies changed bundles. On the controller it also runs the service and the sync."""

from __future__ import annotations

import json
import logging
import os
import random
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from ..host import commands, files, fstab, units
from ..host.errors import EXPECTED
from ..host.metadata import Metadata
from ..host.status import StepFailed
from ..host.system import Host
from . import accounting, bundle, paths, service, state_disk
from .updates import Updates, agent_command

log = logging.getLogger(__name__)

_SYNC_SECONDS = 30
_SYNC_TIMEOUT = 1800
_DUMP_CHECK_SECONDS = 300


def run(host: Host, metadata: Metadata) -> NoReturn:
    # Read now: the bootstrap replaces these files when it is run again.
    package = Path(__file__).parents[1]
    own_code = {str(path.relative_to(package)): files.read(path) for path in package.rglob("*.py")}
    updates = Updates(host, metadata)
    is_controller = updates.group == "controller"
    sync = _Sync(host)
    if is_controller:
        service.start(host)
        sync.start()
        threading.Thread(target=_keep_dumping, args=(host,), daemon=True).start()
    # `pulumi up` waits for the others. Compute nodes are many.
    pause = 30 if updates.group.startswith("nodeset/") else 3
    last_problem = ""
    while True:
        try:
            with updates.lock():
                if updates.is_due(updates.source.digest()) and updates.apply(updates.fetch()) == 0:
                    sync.wanted.set()
                if is_controller and fstab.is_mounted(host, paths.STATE_DISK):
                    state_disk.grow(host)
            _renew(host, own_code, sync)
            last_problem = ""
        except (StepFailed, *EXPECTED) as error:
            if str(error) != last_problem:
                log.warning("Cannot update this VM yet: %s", error)
            last_problem = str(error)
        time.sleep(pause * random.uniform(0.8, 1.2))


def _keep_dumping(host: Host) -> None:
    while True:
        time.sleep(_DUMP_CHECK_SECONDS)
        try:
            release = bundle.linked(host, paths.APPLIED)
            hours = release.cluster["snapshot_hours"] if release and not release.cluster["database"] else []
            if accounting.dump_is_due(host, hours, time.time()) and units.is_active(host, "slurmdbd"):
                accounting.dump(host)
        except EXPECTED as error:
            log.error("Cannot dump the accounting database: %s", error)


def _renew(host: Host, own_code: dict[str, str], sync: _Sync) -> None:
    """Becomes the daemon of the applied release, if that has other code, between two syncs."""
    release = bundle.linked(host, paths.APPLIED)
    if release and json.loads(release.read("agent.json")) != own_code and sync.busy.acquire(blocking=False):
        try:
            log.info("Restarting with the agent of bundle %s.", release.digest[:12])
            os.chdir(release.folder)
            os.execv(sys.executable, [sys.executable, "-m", "agent", "serve"])
        finally:
            sync.busy.release()


class _Sync(threading.Thread):
    """Each pass is a process of the current release, so one that hangs can be killed."""

    def __init__(self, host: Host) -> None:
        super().__init__(daemon=True)
        self.wanted = threading.Event()
        self.busy = threading.Lock()
        self._host = host

    def run(self) -> None:
        while True:
            self.wanted.clear()
            try:
                with self.busy:
                    release = bundle.linked(self._host, paths.CURRENT)
                    if release and units.is_active(self._host, "slurmctld"):
                        commands.wait(agent_command(release, "sync"), _SYNC_TIMEOUT, "The sync")
            except EXPECTED as error:
                log.error("%s", error)
            # Until the first boot is through, there is nothing to wait 30 s after.
            self.wanted.wait(_SYNC_SECONDS if self._host.path(paths.APPLIED).exists() else 1)
