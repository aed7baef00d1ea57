"""systemd services."""

from __future__ import annotations

from . import files
from .errors import AgentError
from .system import Host


def install(host: Host, name: str, text: str) -> bool:
    """Writes NAME.service. Whether it changed."""
    changed = files.write(host.path(f"/etc/systemd/system/{name}.service"), text)
    if changed:
        host.run("systemctl", "daemon-reload")
    return changed


def start(host: Host, name: str, restart: bool = False) -> None:
    """Does not enable it: at each boot the agent starts services itself, once their mounts are there."""
    try:
        host.run("systemctl", "restart" if restart else "start", name)
    except AgentError as error:
        raise AgentError(f"{error}\n{journal(host, name)}") from None


def stop(host: Host, name: str) -> None:
    if is_active(host, name):
        host.run("systemctl", "stop", name)


def is_active(host: Host, name: str) -> bool:
    return host.run("systemctl", "is-active", name, check=False).code == 0


def has_failed(host: Host, name: str) -> bool:
    return host.run("systemctl", "is-failed", name, check=False).code == 0


def journal(host: Host, name: str) -> str:
    """The service's last words."""
    return host.run("journalctl", "-u", name, "-n", "15", "-o", "cat", "--no-pager", check=False).output
