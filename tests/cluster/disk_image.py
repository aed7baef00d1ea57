"""Gives a new boot disk what the catalogue says of its image, and what Google's DHCP would tell it."""

from components.core.catalogue import image_facts
from components.core.catalogue.tables import facts
from components.vm.spec import image_project_and_name
from tests.cluster import host
from tests.cluster.install import NEWER, USUAL

_PROFILE = """[connection]
id=eth0
type=ethernet
interface-name=eth0
[ipv4]
method=manual
address1={address}/32,{gateway}
dns={gateway}
dns-search={search}
[ipv6]
method=ignore
"""
_LEASE = """[Unit]
Before=network-online.target
After=systemd-resolved.service
Wants=systemd-resolved.service
[Service]
Type=oneshot
ExecStart=resolvectl dns eth0 {gateway}
ExecStart=resolvectl domain eth0 {search}
"""


def write(disk, guest, hosts):
    """Returns the Debian system to lay it over."""

    def put(path, text, mode=0o644):
        (disk / path).parent.mkdir(parents=True, exist_ok=True)
        (disk / path).write_text(text)
        (disk / path).chmod(mode)

    def enable(unit, target="multi-user"):
        wants = disk / f"etc/systemd/system/{target}.target.wants"
        wants.mkdir(parents=True, exist_ok=True)
        (wants / f"{unit}.service").symlink_to(f"/usr/lib/systemd/system/{unit}.service")

    image = image_facts(*image_project_and_name(guest.image))
    put("etc/hostname", f"{guest.name}\n")
    put("etc/hosts", f"{hosts}{guest.address} {guest.name}.{guest.domain} {guest.name}\n")
    if image.slurm:
        put("etc/motd", f"Welcome.\n{facts()['slurm_images']['motd']}\n")
        for unit in facts()["slurm_images"]["enabled_units"]:
            enable(unit)

    search = [guest.domain, f"c.{guest.project}.internal", "google.internal"]
    lease = {"address": guest.address, "gateway": host.METADATA_ADDRESS}
    if image.system and image.system.resolver == "systemd-resolved":
        (disk / "etc/resolv.conf").symlink_to("../run/systemd/resolve/stub-resolv.conf")
        put("usr/lib/systemd/system/lease.service", _LEASE.format(**lease, search=" ".join(search)))
        enable("lease", "network-online")
    else:
        put("etc/resolv.conf", "")
        profile = _PROFILE.format(**lease, search=";".join(search))
        put("etc/NetworkManager/system-connections/eth0.nmconnection", profile, 0o600)
        enable("NetworkManager")
        enable("NetworkManager-wait-online", "network-online")
    return NEWER if (image.slurm_version or (0, 0)) >= (26, 5) else USUAL
