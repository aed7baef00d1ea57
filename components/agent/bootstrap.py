#!/usr/bin/env python3
"""hpcstack's start-up script: fetches the node agent and runs it."""

# This text is part of instance templates. Changing it replaces every one of them.
from __future__ import annotations

import errno
import hashlib
import http.client
import json
import os
import shutil
import socket
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

METADATA = "http://metadata.google.internal/computeMetadata/v1/instance/"
STORAGE = "https://storage.googleapis.com/storage/v1"
PORTS = (481, 681)
FOLDER = Path("/opt/hpcstack/boot")


def metadata(path: str, body: bytes | None = None) -> str:
    method = "PUT" if body else "GET"
    request = urllib.request.Request(METADATA + path, body, {"Metadata-Flavor": "Google"}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as reply:
        return str(reply.read().decode())


def from_bucket(location: str, name: str, digest: str) -> bytes:
    bucket, _, path = f"{location}/{name}"[len("gs://") :].partition("/")
    token = json.loads(metadata("service-accounts/default/token"))["access_token"]
    url = f"{STORAGE}/b/{bucket}/o/{urllib.parse.quote(path, safe='')}?alt=media"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request, timeout=60) as reply:
        content: bytes = reply.read()
    if hashlib.sha256(content).hexdigest() != digest:
        raise ValueError(f"{location}/{name} does not match its digest")
    return content


def from_controller(address: str) -> bytes:
    """`address` may be two, joined by a comma: the primary's and its backup's."""
    problem = OSError()
    for port in PORTS:
        for one in address.split(","):
            try:
                return from_port(one, port)
            except OSError as error:
                if "," not in address and not isinstance(error, (ConnectionRefusedError, socket.timeout)):
                    raise
                problem = error
    hint = " Does a firewall rule allow it?" if isinstance(problem, socket.timeout) else ""
    raise OSError(f"cannot reach the controller at {address}, on TCP {PORTS[0]}: {problem}.{hint}")


def from_port(address: str, port: int) -> bytes:
    # The controller answers only ports that need root.
    for own in range(1023, 511, -1):
        connection = http.client.HTTPConnection(address, port, timeout=10, source_address=("", own))
        try:
            connection.request("GET", "/agent.json")
        except OSError as error:
            if error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL):
                continue
            raise
        reply = connection.getresponse()
        if reply.status != 200:
            raise OSError(f"the controller answered {reply.status} {reply.reason}")
        return reply.read()
    raise OSError("no port below 1024 is free")


def attribute(key: str) -> str:
    try:
        return metadata(f"attributes/hpcstack-{key}")
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return ""
        raise


def fetch() -> str | bytes:
    location = attribute("bundle")
    if location:
        manifest = json.loads(from_bucket(location, "manifest.json", attribute("digest")))
        return from_bucket(location, "agent.json", manifest["agent.json"])
    return attribute("agent") or from_controller(attribute("controller"))


def unpack(sources: dict[str, str]) -> None:
    draft = FOLDER / f"draft-{os.getpid()}"
    shutil.rmtree(draft, ignore_errors=True)
    for name, source in sources.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(source.encode())
    shutil.rmtree(FOLDER / "agent", ignore_errors=True)
    draft.rename(FOLDER / "agent")


def main() -> None:
    os.umask(0o022)
    started = time.monotonic()
    reported: object = None
    while True:
        try:
            unpack(json.loads(fetch()))
            break
        except Exception as error:
            print(f"hpcstack: cannot fetch the agent yet: {error}", flush=True)
            problem = str(error)
        if (FOLDER / "agent").exists():
            break
        # A new permission on the bucket can take seven minutes to work.
        late = time.monotonic() - started > 600
        failed = {"state": "failed", "step": "fetch the agent", "log": problem, "digest": None}
        status = failed if late else {"state": "booting", "step": f"fetch the agent: {problem}"}
        try:
            if status != reported:
                metadata("guest-attributes/hpcstack/status", json.dumps(status).encode())
                reported = status
        except OSError as error:
            print(f"hpcstack: cannot report it: {error}", flush=True)
        time.sleep(30 if late else 3)
    os.chdir(FOLDER)
    os.execv(sys.executable, [sys.executable, "-m", "agent", "boot"])


if __name__ == "__main__":
    main()
