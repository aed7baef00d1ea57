"""On a small state of our own: a bucket, and a Filestore instance on an existing network."""

import json

import pytest
import yaml
from click.testing import CliRunner

from infra.cli import main
from tests.support import toolkit_states
from tests.support.toolkit_states import SECRET, SHARE, bucket, resource, share, storage_blueprint


def adopt(folder, *groups, more=(), encoding="utf-8", **settings):
    return toolkit_states.adopt(folder, storage_blueprint(**settings), *groups, more=more, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_states_of_two_groups_give_names_and_no_secret(tmp_path, encoding):
    done = adopt(tmp_path, [share()], [bucket(["rpo"], rpo=SECRET)], encoding=encoding)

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


@pytest.mark.parametrize("mark", [{"status": "tainted"}, {"deposed": "00000001"}])
def test_a_tainted_or_half_replaced_resource_is_refused(tmp_path, mark):
    home = share()
    home["instances"][0] |= mark
    done = adopt(tmp_path, [home, bucket()])
    assert (done.exit_code, (tmp_path / "new").exists()) == (1, False)
    assert "module.home.google_filestore_instance.it is tainted" in done.output


def test_a_module_can_be_left(tmp_path):
    state = [share(), bucket(), resource("vm", "google_compute_instance", id="v")]
    done = adopt(tmp_path, state, more=["--leave", "vm", "--format", "json"])
    assert [each["fate"] for each in json.loads(done.stdout)["resources"]] == ["kept", "kept", "left"]


@pytest.mark.parametrize(("resources", "encoding"), [(SECRET, "utf-8"), ([], "utf-16")])
def test_what_is_no_state_is_not_quoted(tmp_path, resources, encoding):
    done = adopt(tmp_path, resources, encoding=encoding)
    assert (done.exit_code, SECRET in done.output) == (2, False)
    assert "is not a Terraform state" in done.output
