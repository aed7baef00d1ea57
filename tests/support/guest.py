"""Runs scripts as root in a temporary root folder, with no network and the machine's /usr read-only."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--kill-child"]
_ENTER = """
set -e
root=$1; shift
for path; do
  mkdir -p "$root$path"; mount --rbind "$path" "$root$path"; mount -o remount,bind,ro "$root$path"
done
for name in null zero urandom; do : >"$root/dev/$name"; mount --bind "/dev/$name" "$root/dev/$name"; done
mount -t proc proc "$root/proc"
exec chroot "$root" /usr/bin/env -i HOME=/root "PATH=/stubs:$GUEST_PATH" /script
"""
# Whatever would need a real VM only notes its call.
_STUBS = "systemctl systemd-escape udevadm sleep apt-get yum curl modprobe mount umount mdadm exportfs"


@cache
def _can_isolate():
    probe = [*_UNSHARE, "--mount-proc", "true"]
    return bool(shutil.which("unshare")) and subprocess.run(probe, capture_output=True).returncode == 0


class Guest:
    def __init__(self, folder):
        if not _can_isolate():
            pytest.skip("needs user namespaces")
        self.root, self.shared, self.path = folder / "guest", ["/usr"], "/usr/sbin:/usr/bin"
        for name in [
            "dev/shm",
            "dev/disk/by-id",
            "proc",
            "tmp",
            "root",
            "stubs",
            "etc/systemd/system",
            "etc/yum.repos.d",
        ]:
            self[name].mkdir(parents=True)
        for name in ("bin", "sbin", "lib", "lib64"):
            self[name].symlink_to(f"usr/{name}")
        self["dev/fd"].symlink_to("/proc/self/fd")
        self.shared += [path for path in ("/etc/alternatives",) if os.path.isdir(path)]
        self.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
        self.write("/etc/fstab", "UUID=1 / xfs defaults 0 0")
        self.write("/etc/os-release", 'ID="rocky"\nVERSION_ID="8.10"\n')
        self.write("/calls", "")
        for name in _STUBS.split():
            self.stub(name)

    def __getitem__(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, text, mode=0o644):
        self[path].parent.mkdir(parents=True, exist_ok=True)
        self[path].write_text(text)
        self[path].chmod(mode)

    def stub(self, name, body=""):
        self.write(f"/stubs/{name}", f'#!/bin/bash\necho "{name} $*" >>/calls\n{body}\n', 0o755)

    def add_program(self, program):
        """Shows the guest one of this machine's programs, with the prefix that it is installed in."""
        folder = Path(program).resolve().parent
        self.shared += [] if folder.is_relative_to("/usr") else [str(folder.parent)]
        self.path += f":{folder}"

    def calls(self, name):
        return [line for line in self["calls"].read_text().splitlines() if line.split()[0] == name]

    def run(self, script, status=0):
        """Returns what the script printed."""
        self.write("/script", script, 0o755)
        done = subprocess.run(
            [*_UNSHARE, "sh", "-c", _ENTER, "sh", self.root, *self.shared],
            env={"PATH": "/usr/sbin:/usr/bin", "GUEST_PATH": self.path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=120,
        )
        output = done.stdout.decode(errors="replace")
        assert done.returncode == status, output
        return output
