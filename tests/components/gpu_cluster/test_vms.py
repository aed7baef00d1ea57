import pytest

from tests.support.blueprints import ACCOUNT, changed, check, gpu_cluster, inputs, module, plan, rules, write

KEY = "ssh-ed25519 AAAAC3Nza me@laptop"
OTHER_KEY = "ecdsa-sha2-nistp256 AAAAE2Vj+/=="
T4, L4, V100 = "nvidia-tesla-t4", "nvidia-l4", "nvidia-tesla-v100"


def vms(document):
    return inputs(plan(document), "compute/instance")


def test_names_labels_and_defaults_are_datalabs():
    master, *slaves = everyone = vms(gpu_cluster(product="dlab", user_tag="ann", network_tag="lab-de"))
    assert [vm["name"] for vm in everyone] == ["lab-de-nb-one-m", "lab-de-nb-one-s1", "lab-de-nb-one-s2"]
    shared = {"notebook_name": "lab-nb-nb", "project": "lab", "product": "dlab", "user": "ann"}
    for vm in everyone:
        own = {"type": "slave", "sbn": "lab"} if vm in slaves else {"type": "master"}
        labels = {key: value for key, value in vm["labels"].items() if not key.startswith("ghpc_")}
        assert labels == shared | own | {"name": vm["name"]}
        assert vm["tags"] == ["lab-de"]
        assert vm["bootDisk"]["initializeParams"]["size"] == 30
        assert vm["serviceAccount"]["scopes"] == [
            "https://www.googleapis.com/auth/cloud-platform",
            "https://www.googleapis.com/auth/compute",
        ]
        assert [sorted(nic) for nic in vm["networkInterfaces"]] == [["network", "subnetwork"]]
    assert "ssh-keys" not in master["metadata"]


def test_each_role_gets_its_shape_and_an_image_for_it():
    master, slave = vms(
        gpu_cluster(total_count=2, master_shape="n2-standard-2", slave_shape="t2a-standard-4")
    )
    assert (master["machineType"], slave["machineType"]) == ("n2-standard-2", "t2a-standard-4")
    images = [vm["bootDisk"]["initializeParams"]["image"].rpartition("/")[2] for vm in (master, slave)]
    assert images == ["ubuntu-2404-lts-amd64", "ubuntu-2404-lts-arm64"]


@pytest.mark.parametrize(
    "ami", ["projects/mine/global/images/family/dl", {"project": "mine", "family": "dl"}]
)
def test_ami_is_a_link_or_toolkits_map(ami):
    [vm] = vms(gpu_cluster(total_count=1, ami=ami))
    assert vm["bootDisk"]["initializeParams"]["image"] == "projects/mine/global/images/family/dl"


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (f"{KEY}\n", [KEY]),
        (f"\ufeff{KEY}", [KEY]),
        (f"{KEY}\r\n", [KEY]),
        (f"# team\r\n{KEY}\r\n\r\n  {OTHER_KEY}\n", [KEY, OTHER_KEY]),
        (f"{KEY}\u2028of mine\n", [f"{KEY}\u2028of mine"]),
    ],
)
def test_ssh_keys_are_read_from_beside_the_blueprint(tmp_path, content, keys):
    (tmp_path / "id.pub").write_bytes(content.encode())
    [vm] = vms(write(gpu_cluster(total_count=1, ssh_key="id.pub"), tmp_path))
    assert vm["metadata"]["ssh-keys"] == "\n".join(f"ubuntu:{key}" for key in keys)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "there is no file"),
        (b"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n", "is a private key"),
        (b"", "not an OpenSSH public key"),
        (b"ssh-ed25519\n", "not an OpenSSH public key"),
        (f"{KEY}\nhunter2\n".encode(), "not an OpenSSH public key"),
        (KEY.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_key_file_is_refused_and_not_quoted(tmp_path, content, said):
    if content is not None:
        (tmp_path / "id").write_bytes(content)
    [finding] = check(write(gpu_cluster(ssh_key="id"), tmp_path)).findings
    assert finding.severity == "error"
    assert said in finding.message
    assert "hunter2" not in str(finding)


@pytest.mark.parametrize(
    ("shape", "choice", "count", "expected"),
    [
        ("n1-standard-4", False, None, None),
        ("n1-standard-4", "false", None, None),
        ("n1-standard-4", True, None, (T4, 1)),
        ("n1-standard-4", "true", 2, (T4, 2)),
        ("n1-standard-4", V100, None, (V100, 1)),
        ("n1-standard-4", V100, 4, (V100, 4)),
        ("n1-standard-4", {"type": V100}, None, (V100, 1)),
        ("n1-standard-4", {"type": V100}, 2, (V100, 2)),
        ("n1-standard-4", {"type": V100, "count": 2}, None, (V100, 2)),
        ("g2-standard-24", False, None, (L4, 2)),
        ("g2-standard-24", True, None, (L4, 2)),
        ("g2-standard-24", L4, None, (L4, 2)),
        ("g2-standard-24", {"type": L4}, None, (L4, 2)),
        ("g2-standard-24", {"type": L4, "count": 2}, None, (L4, 2)),
        ("n2-standard-4", False, None, None),
    ],
)
def test_any_gpu_means_terminate(shape, choice, count, expected):
    document = gpu_cluster(total_count=2, master_shape=shape, gpu_accelerator=choice, gpu_count=count)
    assert rules(document) == []
    gpus = [{"type": expected[0], "count": expected[1]}] if expected else []
    found = [(vm.get("guestAccelerators", []), vm["scheduling"]["onHostMaintenance"]) for vm in vms(document)]
    assert found == [(gpus, "TERMINATE" if expected else "MIGRATE")] * 2


def test_a_master_without_gpus_can_lead_slaves_with_them():
    found = vms(gpu_cluster(total_count=2, master_shape="n2-standard-4", slave_shape="g2-standard-4"))
    assert [vm["scheduling"]["onHostMaintenance"] for vm in found] == ["MIGRATE", "TERMINATE"]


@pytest.mark.parametrize("smaller", [1, 2])
def test_only_the_masters_metadata_depends_on_total_count(smaller):
    shapes = {"master_shape": "n2-standard-4", "slave_shape": "g2-standard-4"}
    few, many = (vms(gpu_cluster(total_count=count, **shapes))[:smaller] for count in (smaller, 4))
    assert few[0].pop("metadata") != many[0].pop("metadata")
    assert few == many


def with_account(**settings):
    document = changed(
        gpu_cluster(total_count=1, **settings), {"sa": module(ACCOUNT, name="workers", project_roles=[])}
    )
    return changed(document, {"gpu": {"use": ["net", "sa"]}})


def test_use_and_vars_give_zone_network_and_account():
    resources = plan(with_account())
    [vm] = [resource for resource in resources if resource["type"].endswith(":Instance")]
    assert vm["inputs"]["zone"] == "us-central1-a"
    assert "email" in vm["inputs"]["serviceAccount"]
    assert {"Subnetwork", "Account"} <= {urn.split("::")[2].rpartition(":")[2] for urn in vm["depends_on"]}


def test_datalabs_names_win_over_use_and_vars():
    [vm] = vms(with_account(zone_var="us-central1-b", vpc_name="old", subnet_name="sub", sa_email="a@b.com"))
    assert (vm["zone"], vm["serviceAccount"]["email"]) == ("us-central1-b", "a@b.com")
    assert vm["networkInterfaces"] == [{"network": "old", "subnetwork": "sub"}]


def test_a_subnet_by_name_leaves_out_the_used_network():
    [vm] = vms(gpu_cluster(total_count=1, subnet_name="sub"))
    assert vm["networkInterfaces"] == [{"subnetwork": "sub"}]


def test_datalabs_names_can_be_vars():
    [vm] = vms(gpu_cluster({"zone_var": "us-central1-c", "user_tag": "ann"}, total_count=1))
    assert (vm["zone"], vm["labels"]["user"]) == ("us-central1-c", "ann")
