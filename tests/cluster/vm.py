"""A VM: namespaces with an overlay root, in which real systemd boots."""

import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

from tests.cluster import cgroups, disk_image, host
from tests.cluster.install import PYTHON
from tests.cluster.waiting import PATIENCE

BOOT = Path(__file__).with_name("image") / "boot.sh"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
USERS = {"root": 0, "alice": 2001}
# All that a VM's root keeps. Those left out reach the real machine: its kernel, clock, devices and power.
_CAPABILITIES = (
    "chown dac_override fowner fsetid kill setgid setuid setpcap setfcap net_bind_service net_admin net_raw "
    "ipc_lock sys_chroot sys_ptrace sys_admin sys_nice sys_resource audit_write"
)
BOUNDS = ",+".join(["-all", *_CAPABILITIES.split()])
_numbers = itertools.count()


class Disk:
    """A persistent disk: a real block device, blank at first, which the kernel frees when the run ends."""

    def __init__(self, file, snapshot=None):
        self.file = file
        if snapshot:
            host.run("cp", "--sparse=always", snapshot, file)
        with file.open("ab") as backing:
            backing.truncate(2 << 30)
        self.device = host.run("losetup", "--find", "--show", file).strip()
        self._held = os.open(self.device, os.O_RDONLY)
        host.run("losetup", "--detach", self.device)  # put off while it is open

    def release(self):
        os.close(self._held)


class Vm:
    """`folder` is its boot disk: it lasts from one `start` to the next."""

    def __init__(self, guest, folder, hosts):
        self.name, self.address, self.folder = guest.name, guest.address, folder
        self.gpus, self.disks = guest.gpus, guest.disks
        self.process = self.pid = None
        for part in ("disk", "work", "root"):
            (folder / part).mkdir(parents=True)
        self._root = disk_image.write(folder / "disk", guest, hosts)

    def start(self):
        unique = f"{os.getpid()}-{next(_numbers)}"
        self._link, groups = f"vm{unique}", cgroups.make(f"{os.environ[host.CGROUP_VARIABLE]}/{unique}")
        cgroup = groups[cgroups.UNIFIED]
        variables = {
            "PATH": PATH,
            "FOLDER": self.folder,
            "LAYERS": f"{host.layer_of(self._root)}:{self._root.path}",
            "CGROUPS": " ".join(f"{name}={options}" for name, options in cgroups.V1.items()),
            "BOUNDS": BOUNDS,
            "PYTHON": PYTHON,
            "ADDRESS": self.address,
            "GATEWAY": host.METADATA_ADDRESS,
            "GPUS": self.gpus,
            "DISKS": " ".join(f"{name}={disk.device}" for name, disk in self.disks.items()),
        }
        # Its uptime starts now.
        uptime = int(time.clock_gettime(time.CLOCK_BOOTTIME))
        namespaces = f"--net --mount --uts --ipc --pid --cgroup --time --boottime -{uptime}"
        self.process = subprocess.Popen(
            cgroups.inside(groups.values(), ["unshare", *namespaces.split(), "--fork", "sh", BOOT]),
            env={name: str(value) for name, value in variables.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        said = self.process.stdout.readline()
        assert said == "booting\n", f"{self.name} did not start: {said}"
        parent = self.process.pid
        [pid] = {int(pid) for pid in (cgroup / "cgroup.procs").read_text().split()} - {parent}
        # systemd wants its cgroup to itself.
        (cgroup / "outside").mkdir()
        (cgroup / "outside/cgroup.procs").write_text(str(parent))
        plug = (
            f"link add {self._link} type veth peer name eth0 netns {pid}\n"
            f"link set {self._link} up\nroute replace {self.address}/32 dev {self._link}\n"
        )
        host.run("ip", "-batch", "-", input=plug)
        self.pid = pid
        self.process.stdin.write("\n")
        self.process.stdin.close()
        while not (Path(f"/proc/{pid}/comm").read_text() == "systemd\n" and self._listens()):
            assert self.process.poll() is None, f"{self.name} did not boot: {self.process.stdout.read()}"
            time.sleep(0.02)

    def _listens(self):
        return self.path("/run/systemd/private").exists()

    def stop(self):
        """Pulls the plug: the network goes first, so no peer hears a goodbye."""
        if self.running:
            pid, self.pid = self.pid, None
            if self.process.poll() is None:  # or it has shut itself down
                host.run("ip", "link", "delete", self._link)
                os.kill(pid, signal.SIGKILL)
            self.process.wait()
            self.process.stdout.close()

    def reboot(self):
        self.stop()
        self.start()

    @property
    def running(self):
        return self.pid is not None

    def command(self, script, user="root"):
        uid = USERS[user]
        return [
            *("nsenter", "--all", f"--target={self.pid}", "setpriv", f"--bounding-set={BOUNDS}"),
            *(f"--reuid={uid}", f"--regid={uid}", "--clear-groups"),
            *("env", "-i", "--chdir=/tmp", f"PATH={PATH}", f"USER={user}", f"HOME=/home/{user}"),
            *("bash", "-c", script),
        ]

    def attempt(self, script, user="root", timeout=PATIENCE, input=""):
        """Runs a shell script in the VM, and returns the CompletedProcess."""
        assert self.running, f"{self.name} is not running"
        command = self.command(f'exec timeout -k 5 {timeout} bash -c "$0"', user)
        return subprocess.run(
            [*command, script], input=input, capture_output=True, text=True, errors="replace"
        )

    def run(self, script, user="root", timeout=PATIENCE, input=""):
        """The output of a script that must succeed."""
        done = self.attempt(script, user, timeout, input)
        assert done.returncode == 0, (
            f"{self.name}: {script}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done.stdout.strip()

    def path(self, path):
        """A file of the running VM, as the rig reaches it. Absolute links would lead out of the VM."""
        return Path(f"/proc/{self.pid}/root{path}")

    def logs(self, lines="all"):
        """The log files, also of a VM that is gone, and the journal of one that runs."""
        logs = self.folder / "disk/var/log"
        parts = {}
        if self.running:
            parts["journal"] = self.attempt(f"journalctl --no-pager --no-hostname --lines={lines}").stdout
        for file in sorted([*logs.glob("slurm/*"), *logs.glob("hpcstack*"), *logs.glob("hpcstack/*")]):
            if file.is_file() and not file.is_symlink():
                text = file.read_text(errors="replace").splitlines()
                parts[file.name] = "\n".join(text if lines == "all" else text[-lines:])
        return "\n".join(f"--- {self.name}: {name}\n{text}" for name, text in parts.items())
