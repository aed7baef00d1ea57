"""A user's machine: the real Pulumi CLI and dynamic provider, with only the gcp plugin replaced."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToDict
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from components.cloud_model.naming import type_of
from components.cloud_model.values import reveal
from infra.deployed.resources import DISK, FILESTORE, INSTANCE
from infra.sandbox.plugin import StandIn
from infra.sandbox.stack_config import PASSPHRASE
from infra.toolchain import pulumi_executable
from tests.real_path.google import offline
from tests.support.engine import HPCSTACK, Stack, project
from tests.support.gcloud import Gcloud
from tests.support.shared import ROOT


class Plugin(StandIn):
    """The sandbox's stand-in, which also makes its changes to the fake Google."""

    def __init__(self, inventory, google):
        super().__init__(inventory)
        self.google = google
        # Is given the verb and the URN of each change before it is made, and says whether that fails.
        self.fails = lambda verb, urn: False
        self.changes = []

    def _begin(self, verb, request, context):
        if not getattr(request, "preview", False):
            if self.fails(verb, request.urn):
                context.abort(grpc.StatusCode.UNKNOWN, "Google is unavailable.")
            self.changes.append((verb, request.urn))

    def Create(self, request, context):
        self._begin("create", request, context)
        if not request.preview and self.google.contents.lacks_source(_plain(request.properties)):
            context.abort(grpc.StatusCode.UNKNOWN, "The backup was not found.")
        if not request.preview and type_of(request.urn) == "gcp:compute/image:Image":
            disk = _plain(request.properties)["sourceDisk"].rpartition("/")[2]
            if self.google.instances[disk]["status"] == "RUNNING":
                context.abort(grpc.StatusCode.UNKNOWN, f"The disk {disk} is already being used.")
        return self._followed(request, super().Create(request, context))

    def Read(self, request, context):
        is_store = type_of(request.urn) in (DISK, FILESTORE)
        is_gone = type_of(request.urn) == INSTANCE and request.id not in self.google.resources
        if is_gone or (is_store and request.id not in self.google.contents.of):
            return provider_pb2.ReadResponse()
        return super().Read(request, context)

    def Update(self, request, context):
        self._begin("update", request, context)
        return self._followed(request, super().Update(request, context))

    def Delete(self, request, context):
        self._begin("delete", request, context)
        link = _plain(request.properties).get("selfLink", "")
        for name, vm in self.google.instances.items():
            if any(nic["subnetwork"] == link for nic in vm["networkInterfaces"]):
                context.abort(grpc.StatusCode.UNKNOWN, f"{link} is already being used by {name}.")
        reply = super().Delete(request, context)
        self.google.contents.delete(request.id)
        if "projects/" in link:
            self.google.remove(link)
        return reply

    def _followed(self, request, reply):
        if not request.preview:
            self.google.follow(
                type_of(request.urn),
                {"id": getattr(reply, "id", "") or request.id} | _plain(reply.properties),
            )
        return reply


def _plain(struct):
    return reveal(MessageToDict(struct))


class User:
    """`expect=None` means any failure."""

    def __init__(self, folder, google, stand_in, plugin_port):
        self.folder, self.root, self.plugin = folder, None, stand_in
        plugin = folder / "home/plugins" / f"resource-gcp-v{version('pulumi-gcp')}" / "pulumi-resource-gcp"
        for made in (plugin.parent, folder / "state", folder / "bin"):
            made.mkdir(parents=True)
        plugin.write_text(f"#!/bin/sh\necho {plugin_port}\nexec cat >/dev/null\n")
        plugin.chmod(0o700)
        self.plugin_file = plugin
        (folder / "bin" / "pulumi").symlink_to(pulumi_executable())
        self.gcloud = Gcloud(folder / "bin")
        self.env = offline(google, folder) | {
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.defpath}",
            "USER": "user",
            "PULUMI_HOME": str(folder / "home"),
            "PULUMI_BACKEND_URL": (folder / "state").as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }

    def clone(self, name, stacks=ROOT / "stacks"):
        """This repository after `make install`, with its environment not activated."""
        (clone := self.folder / "clone").mkdir()
        project(clone, stacks)
        shutil.copy(ROOT / "infra" / ".venv", clone / "infra", follow_symlinks=False)
        (clone / ".venv").symlink_to(sys.prefix)
        return self._enter(Stack(clone, name))

    def init(self, blueprint, *arguments):
        """A project that `hpcstack init` wrote, with hpcstack's environment active."""
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        return self._enter(Stack.of(blueprint, self.folder, *arguments))

    def _enter(self, stack):
        self.root = stack.root
        self.pulumi("stack", "init", stack.name)
        return stack

    def start(self, *args):
        return subprocess.Popen(
            ["pulumi", "--non-interactive", *args],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self, process, expect=0):
        try:
            output, _ = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == expect or (expect is None and process.returncode != 0), output
        assert "Traceback" not in output, output
        return output

    def pulumi(self, *args, expect=0):
        return self.finish(self.start(*args), expect)

    def up(self, *args, expect=0):
        return self.pulumi("up", "--yes", "--skip-preview", *args, expect=expect)

    def hpcstack(self, *args, expect=0):
        done = subprocess.run(
            [HPCSTACK, *args],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def destroy(self):
        self.pulumi("state", "unprotect", "--all", "--yes")
        return self.pulumi("destroy", "--yes", "--skip-preview")

    def state(self):
        return json.loads(self.pulumi("stack", "export"))["deployment"]

    def stored_text(self):
        """All that the backend holds, with its backups and history."""
        return "".join(file.read_text() for file in (self.folder / "state").rglob("*.json*"))


@contextmanager
def at_work(folder, google):
    server = grpc.server(ThreadPoolExecutor(4))
    plugin = Plugin(folder / "inventory.json", google)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(plugin, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield User(folder, google, plugin, port)
    finally:
        server.stop(0)
