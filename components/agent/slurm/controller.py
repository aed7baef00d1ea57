"""The controller's boot."""

from __future__ import annotations

import os
import re

from ..cloud.api import Api
from ..cloud.compute import subnet_range
from ..contract import Cluster
from ..host import files, fstab, mounts, units
from ..host.errors import AgentError, retry
from ..host.stamps import Stamp
from ..host.status import Status
from ..host.system import Host
from . import (
    accounting,
    accounts,
    bundle,
    exports,
    pair,
    paths,
    service,
    state_disk,
    toolkit_layout,
    topology,
)
from .bundle import Release
from .node import Node

_CONFS = ("slurm.conf", "gres.conf", "cgroup.conf")
# All else, nodes too, takes `scontrol reconfigure`: since Slurm 23.11 it starts each daemon afresh.
_NEEDS_RESTART = re.compile(rb"^(?:AuthType|CredType|SlurmctldHost|SlurmctldPort)=.*", re.MULTILINE)
_KEY_BYTES = 1024
_PRIMARY_SECONDS = 1200


def apply(node: Node) -> None:
    host, step, cluster = node.host, node.status.step, node.release.cluster
    is_backup = pair.is_backup(cluster, node.metadata)
    mount_folders(host, node.status, cluster)
    if is_backup:
        with step("wait for the primary's first start"):
            retry(host.path(f"{paths.SLURM_STATE}/clustername").stat, _PRIMARY_SECONDS)
    with step("install the auth key", announce=False):
        key = _key(host, cluster)
        node.install_key(key)
    node.run_scripts()
    with step("export folders to the cluster's subnets", announce=False):
        ranges = _ranges(node)
        files.write(host.path(service.RANGES), "\n".join(ranges))
        exports.publish(host, exports.folders(node.release.cluster), ranges)
    if not cluster["database"]:
        with step("start MariaDB"):
            accounting.start_database(node)
    with step("start slurmdbd", announce=bool(cluster["database"])):
        accounting.start_slurmdbd(node, key)
    if is_backup:
        with step("start slurmctld"):
            _stand_by(node, key)
        return
    with step("set up the accounts", announce=False):
        accounts.apply(node)
    with step("start slurmctld"):
        try:
            _start_slurmctld(node, key)
        except AgentError:
            _go_back(node)
            raise
    with step("set the accounts' GPU limits", announce=False):
        accounts.apply(node)


def mount_folders(host: Host, status: Status, cluster: Cluster) -> None:
    with status.step("mount the state disk"):
        exports.hold_server(host, exports.folders(cluster))
        (state_disk.mount if cluster["state_disk"] else state_disk.do_without)(host)
        toolkit_layout.convert(host, cluster["auth"])
        # It must not be writing to the boot disk's folder while that is copied and covered.
        if not fstab.is_mounted(host, paths.DATABASE):
            units.stop(host, "mariadb")
        entries = exports.controller_mounts(host, cluster, cluster["groups"]["controller"])
    mounts.apply(host, status, entries)


def _key(host: Host, cluster: Cluster) -> bytes:
    path = pair.lasting(host, cluster, paths.KEY)
    if not path.exists():
        files.write(path, os.urandom(_KEY_BYTES), 0o400)
    # The service hands out this copy.
    files.write(host.path(paths.KEY), key := path.read_bytes(), 0o400)
    return key


def _ranges(node: Node) -> list[str]:
    api = Api(node.metadata.token)
    subnets = node.release.cluster["subnets"]
    return sorted({subnet["cidr"] or subnet_range(api, subnet["self_link"]) for subnet in subnets})


def _start_slurmctld(node: Node, key: bytes) -> None:
    host, release = node.host, node.release
    files.folder(host.path(paths.SLURM_STATE), owner="slurm")
    layout = filter(None, [topology.render(release.cluster, {})])
    loaded = Stamp(host, "slurm.conf", *(release.read(f"etc/{name}") for name in _CONFS), *layout)
    # Reconfiguring undoes what an administrator set with scontrol, so it needs a cause.
    reconfigure = not loaded.done and units.is_active(host, "slurmctld")
    if not loaded.done:
        loaded.clear()
    node.make_current()
    _write_confs(node, release)
    node.start("slurmctld", key, *_NEEDS_RESTART.findall(release.read("etc/slurm.conf")))
    node.await_answer("slurmctld", ("sinfo", "-h"), 120)
    if reconfigure:
        # Even after a restart, as this is what sends the files to running nodes.
        node.await_answer("slurmctld", ("scontrol", "reconfigure"), 0)
        node.await_answer("slurmctld", ("sinfo", "-h"), 120)
    loaded.record()


def _stand_by(node: Node, key: bytes) -> None:
    """The primary does the reconfiguring, and may do it before this VM has the new files."""
    node.make_current()
    _write_confs(node, node.release)
    node.start("slurmctld", key, *(node.release.read(f"etc/{name}") for name in _CONFS))
    node.await_answer("slurmctld", ("sinfo", "-h"), 300)


def _go_back(node: Node) -> None:
    """slurmctld carries on with its old configuration when it refuses a new one. The files must agree."""
    good = bundle.linked(node.host, paths.APPLIED)
    if good:
        files.link(node.host.path(paths.CURRENT), good.folder)
        _write_confs(node, good)


def _write_confs(node: Node, release: Release) -> None:
    for name in _CONFS:
        files.write(node.etc / name, release.read(f"etc/{name}"))
    topology.write(node.etc, topology.render(release.cluster, topology.known_places(node.host)))
