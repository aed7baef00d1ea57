"""Keeps the provider from replacing a VM for what Google filled in, without hiding a real change.

A key of `replace_on_changes` also replaces a VM that gains it, so no VM is given a mark that replaces it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import pulumi
import pulumi_gcp as gcp

from components.core import catalogue
from components.core.late import known
from components.deploy.pulumi_internals import is_dry_run
from components.vm.spec import VmSpec, image_project_and_name

_BUNDLES_SSD = "hpcstack-bundled-ssd"
_HAS_KEY = "hpcstack-disk-key"
_ASKED_IMAGE = "hpcstack-image-family"


@dataclass(frozen=True)
class Keeping:
    """What to add to a VM's metadata, `ignore_changes` and `replace_on_changes`."""

    metadata: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    replacing: tuple[str, ...] = ()


def local_ssd(machine: VmSpec) -> Keeping:
    """Google attaches a type's bundled disks unasked. Only a new VM can gain, change or lose them."""
    if catalogue.bundles_ssd(machine.machine_type):
        return Keeping({_BUNDLES_SSD: "TRUE"}, ignored=("scratchDisks",), replacing=("machineType",))
    return Keeping(replacing=(f'metadata["{_BUNDLES_SSD}"]',))


def disk_key(machine: VmSpec) -> Keeping:
    """The provider sees no change when the boot disk's key is left out, so a lost mark replaces the VM."""
    if machine.disk_encryption_key:
        return Keeping({_HAS_KEY: "TRUE"})
    return Keeping(replacing=(f'metadata["{_HAS_KEY}"]',))


def boot_image(machine: VmSpec, name: object, zone: str, parent: pulumi.Resource) -> Keeping:
    """The provider guesses the family of a disk's image from its name, and replaces the VM if that fails.

    So the image is ignored, but only while the deployed VM is known to come from the family that is asked
    for: Pulumi would also make a replacement from the old value of an ignored input.
    """
    link, project = known(machine.instance_image), known(machine.project_id)
    if not (link and project and isinstance(name, str)) or re.search(r"global/images/[^/]+$", link):
        return Keeping()
    if catalogue.is_plain_family(*image_project_and_name(link)):
        return Keeping()
    mark, options = {_ASKED_IMAGE: link}, pulumi.InvokeOptions(parent=parent)
    vm = _deployed(project, zone, name, options)
    if vm is None or not vm.boot_disks:
        return Keeping(mark)
    image, asked = vm.boot_disks[0].initialize_params[0].image, (vm.metadata or {}).get(_ASKED_IMAGE)
    if asked and asked != link:
        return Keeping(mark, replacing=(f'metadata["{_ASKED_IMAGE}"]',))
    if _provider_matches(image, link) or not (asked or _may_be_of_family(image, link, options)):
        return Keeping(mark)
    return Keeping(mark, ignored=("bootDisk.initializeParams.image",))


def _deployed(
    project: str, zone: str, name: str, options: pulumi.InvokeOptions
) -> "gcp.compute.GetInstanceResult | None":
    try:
        return gcp.compute.get_instance(project=project, zone=zone, name=name, opts=options)
    except AssertionError:
        # This is how the SDK meets an answer that is not known, which only a preview gives.
        if is_dry_run():
            return None
        raise
    except Exception as error:  # Pulumi has no narrower type
        # Any other failure must stop the run: taken for "no VM", it would have the VM replaced.
        if re.search(rf"{re.escape(name)} not found|SERVICE_DISABLED|accessNotConfigured", str(error)):
            return None
        raise


def _provider_matches(image: str, link: str) -> bool:
    """The one case of its guesses that is simple. It takes an architecture only at the end of a family."""
    name, family = image_project_and_name(image)[1], image_project_and_name(link)[1]
    return family in name and not re.search("-(amd|arm)64", name)


def _may_be_of_family(image: str, link: str, options: pulumi.InvokeOptions) -> bool:
    """For a VM without the mark. An image that has been deleted gets the benefit of the doubt."""
    (project, name), (asked_project, family) = image_project_and_name(image), image_project_and_name(link)
    if "projects/" in link and project != asked_project:
        return False
    found = gcp.compute.get_images(project=project, filter=f'name = "{name}"', opts=options).images
    return not found or found[0].family == family
