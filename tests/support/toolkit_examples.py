"""Cluster Toolkit's own examples, from a checkout named by $TOOLKIT, with what their user would fill in."""

import os
import re
from pathlib import Path

import pytest
import yaml

from components import registry

CHECKOUT = os.environ.get("TOOLKIT")
needs_checkout = pytest.mark.skipif(
    not CHECKOUT, reason="needs a checkout of Cluster Toolkit, named by $TOOLKIT"
)

# For blank vars, by the first pattern that matches the name.
_VALUES = {
    "project_id": "test-project",
    "deployment_name": "example",
    "region": "us-central1",
    "zone": "us-central1-b",
    "slurm_cluster_name": "example",
    "a4x.*_size|instance_count": 18,
    ".*_size|number_of_vms": 2,
    ".*reservation_name": "reserved",
    "network_name_system": "system",
    "subnetwork_name_system": "system",
    "family": "built",
    "a3_partition_name": "a3",
    "tcpx_kernel_.*|keyserver_ubuntu_key": "given",
}


def _document(path):
    try:
        document = yaml.safe_load(path.read_text())
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def _sources(path):
    return [module["source"] for group in _document(path)["deployment_groups"] for module in group["modules"]]


def examples():
    """Those outside Kubernetes."""
    folders = [Path(CHECKOUT, name) for name in ("examples", "community/examples")]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.yaml"))]
    blueprints = [path for path in paths if "deployment_groups" in _document(path)]
    assert blueprints, f"TOOLKIT={CHECKOUT} holds no example blueprint"
    return [path for path in blueprints if not any("gke" in source for source in _sources(path))]


def missing_modules(path):
    return sorted(
        {source for source in _sources(path) if registry.short_source(source) not in registry.PACKAGES}
    )


def example_cases():
    """A case for each example. It is skipped if we lack one of its modules."""
    if not CHECKOUT:
        return [pytest.param(None, id="no-toolkit", marks=needs_checkout)]
    return [
        pytest.param(
            path,
            id=name(path),
            marks=pytest.mark.skipif(bool(missing), reason=f"hpcstack lacks {', '.join(missing)}"),
        )
        for path in examples()
        for missing in [missing_modules(path)]
    ]


def name(path):
    return path.relative_to(CHECKOUT).with_suffix("").as_posix()


def deployment_file(path):
    """The file that the example's README passes with -d."""
    stem = re.sub("(-gcsfuse-lssd)?(-blueprint)?$", "", path.stem, count=1)
    beside = (path.with_name(f"{stem}-deployment.yaml"), path.parents[1] / "shared.yaml")
    return next((file for file in beside if file.exists()), None)


def arguments(path):
    """For the command line: -d, and --vars for what is still blank."""
    file = deployment_file(path)
    written = (_document(path).get("vars") or {}) | (_document(file)["vars"] if file else {})
    blank = [key for key, value in written.items() if value is None]
    values = [f"{key}={next(v for k, v in _VALUES.items() if re.fullmatch(k, key))}" for key in blank]
    # These use the var, and leave it to their user without saying so.
    values += ["disk_size_gb=200"] * path.name.startswith("a3mega-slurm-")
    return [*(["-d", str(file)] if file else []), *(["--vars", ",".join(values)] if values else [])]
