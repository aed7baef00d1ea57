"""Zonal DNS, as new projects have it: a VM's only name is NAME.ZONE.c.PROJECT.internal, while it runs."""

import signal
import subprocess

from tests.cluster import host


class Dns:
    def __init__(self, folder):
        self._names = folder / "names"
        self._names.write_text("")
        options = "--keep-in-foreground --user=root --pid-file --conf-file --no-resolv --no-hosts --local=/#/"
        own = [f"--addn-hosts={self._names}", f"--listen-address={host.METADATA_ADDRESS}", "--log-facility=-"]
        self._server = subprocess.Popen(
            ["dnsmasq", *options.split(), *own], stderr=subprocess.PIPE, text=True
        )
        self._await_reading()

    def publish(self, guests):
        self._names.write_text("".join(f"{guest.address} {guest.name}.{guest.domain}\n" for guest in guests))
        self._server.send_signal(signal.SIGHUP)
        self._await_reading()

    def _await_reading(self):
        assert any(f"read {self._names}" in line for line in self._server.stderr), "dnsmasq has ended"

    def close(self):
        self._server.kill()
        self._server.communicate()
