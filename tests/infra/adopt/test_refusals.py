"""On a small state of our own: a bucket, and a Filestore instance on an existing network."""

import json

import pytest
import yaml
from click.testing import CliRunner

from infra.cli import main
from tests.support.blueprints import FILESTORE, blueprint, module, write
from tests.support.more_modules import BUCKET

SECRET = "hunter2"
SHARE = "projects/test-project/locations/us-central1-a/instances/lab-0a1b2c3d"


def resource(owner, kind, sensitive=(), **attributes):
    paths = [[{"type": "get_attr", "value": name}] for name in sensitive]
    instance = {"schema_version": 1, "attributes": attributes, "sensitive_attributes": paths}
    return {
        "module": f"module.{owner}",
        "mode": "managed",
        "type": kind,
        "name": "it",
        "instances": [instance],
    }


def share(**changes):
    attributes = {
        "id": SHARE,
        "name": "lab-0a1b2c3d",
        "project": "test-project",
        "location": "us-central1-a",
        "tier": "BASIC_SSD",
        "protocol": "NFS_V3",
        "file_shares": [{"name": "nfsshare", "capacity_gb": 2560}],
        "networks": [
            {
                "network": "old",
                "modes": ["MODE_IPV4"],
                "connect_mode": "DIRECT_PEERING",
                "ip_addresses": ["10.9.0.2"],
            }
        ],
    }
    return resource("home", "google_filestore_instance", **attributes | changes)


def bucket():
    attributes = {"id": "lab-ff00", "name": "lab-ff00", "project": "test-project", "location": "US-CENTRAL1"}
    return resource("data", "google_storage_bucket", ["rpo"], rpo=SECRET, **attributes)


def adopt(folder, *groups, more=(), encoding="utf-8", **settings):
    home = module(FILESTORE, network_id="projects/test-project/global/networks/old", **settings)
    path = write(blueprint({"home": home, "data": module(BUCKET, random_suffix=True)}), folder)
    words = ["adopt", folder / "new", "--blueprint", path, *more]
    for number, resources in enumerate(groups):
        state = folder / f"{number}.tfstate"
        state.write_text(json.dumps({"version": 4, "resources": resources}), encoding=encoding)
        words += ["--state", state]
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_states_of_two_groups_give_names_and_no_secret(tmp_path, encoding):
    done = adopt(tmp_path, [share()], [bucket()], encoding=encoding)

    assert done.exit_code == 0, done.output
    config = yaml.safe_load((tmp_path / "new/stacks/Pulumi.dev.yaml").read_text())["config"]
    assert config["hpcstack:adopted"] == {
        "home": {"name": "lab-0a1b2c3d", "filestore_tier": "BASIC_SSD", "size_gb": 2560},
        "data": {"name_suffix": "ff00"},
    }
    written = "".join(path.read_text() for path in (tmp_path / "new").rglob("*") if path.is_file())
    assert SHARE in written
    assert SECRET not in written + done.output
    assert "Never run Terraform" in done.output


def test_a_setting_that_the_blueprint_gains_beats_the_adopted_one(tmp_path, monkeypatch):
    adopt(tmp_path, [share(), bucket()])
    [copy] = (tmp_path / "new/stacks").glob("[a-z]*.yaml")
    copy.write_text(copy.read_text().replace("network_id:", "size_gb: 3000\n      network_id:"))
    monkeypatch.chdir(tmp_path / "new")
    expanded = json.loads(CliRunner().invoke(main, ["expand", "--stack", "dev", "--format", "json"]).stdout)
    assert {"size_gb": 3000, "name": "lab-0a1b2c3d"}.items() <= expanded["modules"][0]["settings"].items()


@pytest.mark.parametrize(
    ("state", "settings", "words"),
    [
        ([share(), bucket()], {"filestore_tier": "BASIC_HDD"}, "(lab-0a1b2c3d) would be replaced"),
        ([share(), bucket()], {"filestore_share_name": "other"}, "fileShares"),
        ([share(kms_key_name="a-key"), bucket()], {}, "kmsKeyName (a-key, not None)"),
        (
            [share(file_shares=[{"name": "nfsshare", "capacity_gb": 4096}]), bucket()],
            {"size_gb": 2560},
            "only grow",
        ),
        ([share(), bucket()], {"name": "other"}, f"is {SHARE}, and the blueprint makes no such thing"),
        ([share()], {}, "data: the blueprint has bucket"),
        (
            [share(), bucket(), resource("home", "google_teapot", id="t")],
            {},
            "module.home.google_teapot.it is a",
        ),
        ([share(), bucket(), resource("vm", "google_compute_instance", id="v")], {}, "--leave vm"),
    ],
)
def test_a_refusal_names_its_resource_and_writes_nothing(tmp_path, state, settings, words):
    done = adopt(tmp_path, state, **settings)
    assert (done.exit_code, (tmp_path / "new").exists()) == (1, False)
    assert words in done.output


def test_a_module_can_be_left(tmp_path):
    state = [share(), bucket(), resource("vm", "google_compute_instance", id="v")]
    done = adopt(tmp_path, state, more=["--leave", "vm", "--format", "json"])
    assert [each["fate"] for each in json.loads(done.stdout)["resources"]] == ["kept", "kept", "left"]


@pytest.mark.parametrize(("resources", "encoding"), [(SECRET, "utf-8"), ([], "utf-16")])
def test_what_is_no_state_is_not_quoted(tmp_path, resources, encoding):
    done = adopt(tmp_path, resources, encoding=encoding)
    assert (done.exit_code, SECRET in done.output) == (2, False)
    assert "is not a Terraform state" in done.output
