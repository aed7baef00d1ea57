"""Resume, suspend and sync, as programs."""

from __future__ import annotations

import logging
import os
import time
from pathlib import Path

from ..cloud.api import Api
from ..cloud.machine import Machine
from ..host import commands, files, logs
from ..host.metadata import Metadata
from ..host.system import Host
from ..power import resume, suspend, sync
from ..power.slurm import Slurm
from . import bundle, pair, paths, restored, topology

log = logging.getLogger(__name__)


def run(command: str, hostlist: str = "", *_features: str) -> int:
    commands.complete_path()
    # slurmctld runs resume and suspend as its own user, who cannot write to the agent's log.
    logs.start(logs.AGENT_LOG if command == "sync" else Path(paths.POWER_LOG))
    try:
        cluster, metadata = bundle.OWN.cluster, Metadata()
        api = Api(metadata.token)
        if cluster["debug"]:
            logging.getLogger().setLevel(logging.DEBUG)
        if command == "sync":
            host = Host()
            if not (pair.stands_by(host, cluster, metadata) or restored.is_pending(host, cluster, metadata)):
                _follow(sync.sync(api, Slurm(), cluster, time.time()))
        elif command == "suspend":
            suspend.suspend(api, cluster, hostlist)
        else:
            jobs = resume.read_jobs(cluster, os.environ.get("SLURM_RESUME_FILE"))
            resume.resume(api, Slurm(), cluster, hostlist, jobs, lambda: metadata.required("startup-script"))
    except Exception:
        log.exception("%s %s failed", command, hostlist)
        return 1
    return 0


def _follow(machines: list[Machine]) -> None:
    host = Host()
    if not any(machine.place for machine in machines):
        return
    # Not while a bundle is applied, nor with the nodes of one that has been replaced meanwhile.
    with files.locked(host.path(paths.LOCK)):
        if bundle.linked(host, paths.APPLIED) == bundle.OWN:
            topology.follow(host, bundle.OWN.cluster, machines)
