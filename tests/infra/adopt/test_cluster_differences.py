"""The blueprint's cluster must have the partitions and the mounts of the deployed one."""

import pytest

from tests.support.blueprints import setting
from tests.support.toolkit_states import DATA, HOME, SECRET, adopt, cluster_blueprint, cluster_state, report

APPS = {"local_mount": "/apps", "remote_mount": "/x", "server_ip": "10.1.1.1", "fs_type": "nfs"}
NO_OWN_FILES = {"partition_configs/queue": None, "nodeset_configs/nodes": None}


def test_the_same_cluster_keeps_its_queue_and_no_secret_is_copied(tmp_path):
    done = adopt(tmp_path, cluster_blueprint(), cluster_state())

    assert done.exit_code == 0, done.output
    assert "queued jobs stay queued" in done.output
    assert "cp -a --parents /opt/apps /var" in done.output
    written = "".join(path.read_text() for path in (tmp_path / "new").rglob("*") if path.is_file())
    assert SECRET not in written + done.output


@pytest.mark.parametrize(
    ("changes", "files", "words"),
    [
        ({"queue": setting(partition_name="batch")}, {}, "lacks the deployed partition queue"),
        ({}, {"partition_configs/debug": "{"}, "lacks the deployed partition debug"),
        (
            {},
            {"config": {"network_storage": [HOME], "partitions": {"debug": {}}}} | NO_OWN_FILES,
            "lacks the deployed partition debug",
        ),
        ({}, {"nodeset_tpu_configs/tpus": {}}, "lacks the deployed nodesets tpus"),
        (
            {"ctl": {"use": ["net", "data", "queue", "login"]}},
            {},
            "mounts 10.9.0.2:/nfsshare on /home, and with this blueprint would mount the controller's own",
        ),
        ({"ctl": {"use": ["net", "home", "queue", "login"]}}, {}, "mounts the bucket lab-ff00 on /mnt"),
        (
            {},
            {"config": {"network_storage": [HOME | {"server_ip": "10.9.9.9"}]}},
            "mounts 10.9.9.9:/nfsshare",
        ),
        ({}, {"config": {"network_storage": [DATA]}}, "mounts the controller's own /home on /home"),
        ({}, {"nodeset_configs/nodes": {"network_storage": [APPS]}}, "nodeset nodes mounts 10.1.1.1:/x"),
        ({}, {"login_group_configs/login": {"network_storage": [APPS]}}, "mounts 10.1.1.1:/x on /apps"),
        ({}, {"config": {"network_storage": [HOME], "cloudsql_secret": SECRET}}, "is in Cloud SQL"),
        ({"login": None, "ctl": {"use": ["net", "home", "data", "queue"]}}, {}, "has login nodes"),
    ],
)
def test_a_difference_is_refused_by_name(tmp_path, changes, files, words):
    [refusal] = report(tmp_path, cluster_blueprint(**changes), cluster_state(files))["refusals"]
    assert words in refusal
    assert not (tmp_path / "new").exists()


def test_a_home_that_is_left_must_still_be_mounted(tmp_path):
    document = cluster_blueprint(home=None, ctl={"use": ["net", "data", "queue", "login"]})
    [refusal] = report(tmp_path, document, cluster_state(), "--leave", "home")["refusals"]
    assert "pre-existing-network-storage" in refusal


@pytest.mark.parametrize("content", [None, "", f"{{{SECRET}", {"network_storage": SECRET}])
def test_what_the_state_does_not_tell_is_not_promised(tmp_path, content):
    done = adopt(tmp_path, cluster_blueprint(), cluster_state({"config": content} | NO_OWN_FILES))

    assert (done.exit_code, SECRET in done.output) == (0, False)
    assert "stay queued" not in done.output
    for words in ("Not checked:", "The partitions of lab", "config.yaml of lab", "run: df /opt/apps"):
        assert words in done.output
