import subprocess
import sys

import pytest
import yaml

from infra.sandbox import SandboxError
from infra.sandbox.environment import child_environment
from infra.sandbox.stack_config import merge
from infra.sandbox.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(
        "name: p\nmain: infra\nruntime: {name: python, options: {virtualenv: .venv}}\n"
        "backend: {url: 'file://real'}\nplugins: {providers: [{name: gcp, path: real}]}\n"
    )
    found = Workspace.find(tmp_path / "some" / "folder")
    found.create()
    return found


def copied(workspace, text):
    (workspace.root / "Pulumi.dev.yaml").write_text(text)
    workspace.copy_config("dev")
    return (workspace.shadow / "Pulumi.dev.yaml").read_text()


def test_the_shadow_project_keeps_the_program_and_drops_the_rest(workspace):
    text = (workspace.shadow / "Pulumi.yaml").read_text()
    project = yaml.safe_load(text)
    assert project["main"] == str(workspace.root / "infra")
    assert project.keys() == {"name", "main", "runtime", "plugins"}
    assert "real" not in text and "virtualenv" not in text


@pytest.mark.parametrize(
    "value", ["2.10", "no", "'no'", "010", '"010"', "1e3", "'1e3'", "1:30", "~", "2026-01-01"]
)
def test_values_keep_their_spelling(workspace, value):
    assert f"    x: {value}\n" in copied(workspace, f"config:\n  p:vars: {{x: {value} }}\n")


def test_only_config_is_copied_and_secrets_become_placeholders(workspace):
    text = copied(
        workspace,
        "secretsprovider: REAL\nencryptedkey: REAL\nencryptionsalt: REAL\nenvironment: [REAL]\n"
        "config:\n  p:vars: {keys: [{secure: REAL}]}\n",
    )
    assert "REAL" not in text
    assert yaml.safe_load(text)["config"]["p:vars"]["keys"][0].keys() == {"secure"}


def test_the_later_edit_of_each_key_wins():
    before = {"vars": {"same": "1", "edited": "1", "removed": "1", "unset": "1"}}
    now = {"vars": {"same": "1", "edited": "2", "added": "2", "unset": "1"}}
    sandbox = {"vars": {"same": "s", "edited": "s", "removed": "1"}, "own": "s"}
    assert merge(before, now, sandbox) == {"vars": {"same": "s", "edited": "2", "added": "2"}, "own": "s"}


@pytest.mark.parametrize("text", ["config: [", "config: 3", "- a"])
def test_a_broken_stack_file_is_named(workspace, text):
    with pytest.raises(SandboxError, match=r"Pulumi\.dev\.yaml"):
        copied(workspace, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "No Pulumi.yaml"), ("name: p\nruntime: go", "Python"), ("runtime: python", "name")],
)
def test_a_wrong_project_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "Pulumi.yaml").write_text(text)
    with pytest.raises(SandboxError, match=message):
        Workspace.find(tmp_path)


def test_credentials_and_pulumi_settings_are_not_inherited(workspace):
    names = [
        "PULUMI_BACKEND_URL", "PULUMI_ACCESS_TOKEN", "PULUMI_HOME", "PULUMI_CONFIG_PASSPHRASE_FILE",
        "PULUMI_DEBUG_PROVIDERS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN", "GCLOUD_KEYFILE_JSON",
    ]  # fmt: skip
    environment = child_environment(workspace, dict.fromkeys(names, "REAL") | {"LANG": "C"})
    assert "REAL" not in environment.values()
    assert environment["LANG"] == "C"


def test_the_package_and_the_model_import_no_grpc_or_pulumi():
    imports = "import sys, infra.sandbox, components.cloud_model.lifecycle"
    code = f"{imports}; print({{'grpc', 'pulumi', 'rattler'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
