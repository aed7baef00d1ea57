import base64
import hashlib
import json

import pytest

from components.agent import bootstrap
from components.agent.host import files
from components.agent.host.errors import AgentError
from components.agent.host.metadata import Metadata
from components.agent.host.system import Host
from components.agent.slurm import bundle, client, paths
from components.agent.slurm.bucket import Bucket
from components.agent.slurm.bundle import Bundle
from tests.components.agent.host.doubles import pages

SCRIPT = b"#!/bin/sh\r\n\xff\x00"
AGENT = b'{"host/a.py": "x = 1"}'
OBJECTS = "/b/bucket/o/dir"


def manifest_of(objects):
    return json.dumps({name: hashlib.sha256(data).hexdigest() for name, data in objects.items()}).encode()


@pytest.fixture
def cloud(monkeypatch):
    objects = {"agent.json": AGENT, "scripts/login.base64": base64.b64encode(SCRIPT)}
    objects["manifest.json"] = manifest_of(objects)
    stored = {f"{OBJECTS}/{name}": data for name, data in objects.items()} | {
        "/instance/attributes/hpcstack-bundle": b"gs://bucket/dir",
        "/instance/attributes/hpcstack-digest": hashlib.sha256(objects["manifest.json"]).hexdigest().encode(),
        "/instance/service-accounts/default/token": b'{"access_token": "t"}',
    }
    with pages(stored) as url:
        monkeypatch.setattr(bootstrap, "METADATA", f"{url}/instance/")
        monkeypatch.setattr(bootstrap, "STORAGE", url)
        yield stored, Bucket(Metadata(url), url)


def test_files_arrive_byte_for_byte_and_scripts_are_private(cloud, tmp_path):
    release = bundle.install(Host(tmp_path), cloud[1].fetch())
    assert release.read("scripts/login") == SCRIPT
    assert release.read("agent/host/a.py") == b"x = 1"
    assert (release.folder / "scripts/login").stat().st_mode & 0o077 == 0
    assert bootstrap.fetch() == AGENT


@pytest.mark.parametrize("manifest_too", [False, True])
def test_a_changed_object_is_refused(cloud, manifest_too):
    stored, bucket = cloud
    stored[f"{OBJECTS}/agent.json"] = b"{}"
    if manifest_too:
        stored[f"{OBJECTS}/manifest.json"] = manifest_of({"agent.json": b"{}"})
    with pytest.raises(AgentError, match="does not match"):
        bucket.fetch()
    with pytest.raises(ValueError, match="does not match"):
        bootstrap.fetch()


def test_a_bad_bundle_leaves_nothing(tmp_path):
    host = Host(tmp_path)
    with pytest.raises(AgentError, match="outside"):
        bundle.install(host, Bundle("a" * 64, {"agent.json": AGENT, "../out": b""}))
    assert list(host.path(paths.RELEASES).iterdir()) == []


def test_the_last_good_release_outlives_many_newer_ones(tmp_path):
    host = Host(tmp_path)
    good = bundle.install(host, Bundle("a" * 64, {"agent.json": AGENT}))
    files.link(host.path(paths.APPLIED), good.folder)
    for digit in "0123456789":
        bundle.install(host, Bundle(digit * 64, {"agent.json": AGENT}))
    assert good.read("agent.json") == AGENT
    assert len(list(host.path(paths.RELEASES).iterdir())) <= 5


def test_the_bootstrap_agrees_with_the_agent():
    assert (bootstrap.PORTS, str(bootstrap.FOLDER)) == (client.PORTS, paths.BOOT)
