"""What a blueprint names and does not make: zones, machines, images, reservations, keys and networks."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from pydantic import BaseModel

from components.agent.cloud.api import COMPUTE
from components.core.findings import Problem, SettingPath, did_you_mean
from components.core.late import fields_of, known
from components.core.settings import ModuleSettings
from components.custom_image.settings import CustomImageSettings
from components.network.existing_subnet.place import Place, place_in
from components.network.existing_subnet.settings import ExistingSubnetSettings
from components.network.existing_vpc.settings import ExistingVpcSettings
from components.vm.rules.disks import DISK_TOO_SMALL
from components.vm.spec import VmSpec, image_project_and_name
from infra.check.asking import Google, Question
from infra.check.planned import PlannedModule, zones_of
from infra.check.rules import NOT_FOUND

_KEY = re.compile(r"projects/([^/]+)/locations/([^/]+)/keyRings/([^/]+)/cryptoKeys/[^/]+")


def questions(google: Google, module: PlannedModule, every: list[PlannedModule]) -> Iterator[Question]:
    settings, project = module.settings, module.project
    for path, key in _keys(fields_of(settings), ()):
        yield Question("keys", settings, path, partial(_key_works, google, key, path))
    for path, place in _subnets(module):
        yield Question(
            "existing networks", settings, path, partial(_subnet_is_there, google, module, place, path)
        )
    if not project:
        return
    for path, zone in _zones(module):
        yield Question("zones", settings, path, partial(_zone_is_there, google, project, zone, path))
    for machine in module.vms:
        for zone in zones_of(machine):
            yield Question(
                "machine types and GPUs", settings, (), partial(_offers, google, module, machine, zone)
            )
        if images := images_of(module, machine, every):
            yield Question("images", settings, (), partial(_boots, google, machine, images))
    if module.reservation:
        yield Question("reservations", settings, ("reservation_name",), partial(_is_reserved, google, module))


def _zones(module: PlannedModule) -> list[tuple[SettingPath, str]]:
    places = {path: place for machine in module.vms for path, place in machine.locations.items()}
    if not module.vms and isinstance(zone := module.setting("zone"), str):
        places["zone",] = zone
    return [(path, place) for path, place in places.items() if path != ("region",)]


def _zone_names(google: Google, project: str) -> list[str]:
    pages = google.pages(COMPUTE, f"projects/{project}/zones")
    return [zone["name"] for page in pages for zone in page.get("items", ())]


def _zone_is_there(google: Google, project: str, zone: str, path: SettingPath) -> Iterator[Problem]:
    if zone not in (zones := _zone_names(google, project)):
        hint = f"{did_you_mean(zone, zones) or ''} See: gcloud compute zones list --project {project}"
        yield NOT_FOUND.at(*path, message=f"Project {project} has no zone {zone}.", hint=hint.strip())


def _offers(google: Google, module: PlannedModule, machine: VmSpec, zone: str) -> Iterator[Problem]:
    if zone not in _zone_names(google, str(module.project)):
        return
    gpus = machine.attached_gpus
    for setting, collection, command, name in (
        ("machine_type", "machineTypes", "machine-types", machine.machine_type),
        ("guest_accelerator", "acceleratorTypes", "accelerator-types", gpus and gpus.type),
    ):
        if name and not google.find(COMPUTE, f"projects/{module.project}/zones/{zone}/{collection}/{name}"):
            hint = f"Take a zone from: gcloud compute {command} list --filter name={name}"
            yield machine.at_its_setting(NOT_FOUND.at(setting, message=f"{zone} has no {name}.", hint=hint))


def images_of(module: PlannedModule, machine: VmSpec, every: list[PlannedModule]) -> list[tuple[str, str]]:
    """Where its image may be, as projects and paths in them. None of an image that this blueprint builds."""
    settings = module.settings
    builders = (other for other in every if other.kind.packer and other.settings is not settings)
    if any(other.kind.precedes and other.kind.precedes(other.settings, settings) for other in builders):
        return []
    links = [machine.instance_image]
    if isinstance(settings, CustomImageSettings):
        links = [source.link for source in settings.sources]
    found = []
    for link in filter(None, map(known, links)):
        project, name = image_project_and_name(link)
        # The provider searches several projects for any shorter form.
        if project and "/global/images/" in link:
            found.append((project, f"family/{name}" if "/family/" in link else name))
    return found


def _boots(google: Google, machine: VmSpec, images: list[tuple[str, str]]) -> Iterator[Problem]:
    found = (google.find(COMPUTE, f"projects/{project}/global/images/{path}") for project, path in images)
    image, (project, path) = next(filter(None, found), None), images[0]
    if image is None or image.get("deprecated", {}).get("state") in ("OBSOLETE", "DELETED"):
        hint = f"See: gcloud compute images list --project {project} --no-standard-images"
        message = f"Project {project} has no usable image {path}."
        yield machine.at_its_setting(NOT_FOUND.at("instance_image", message=message, hint=hint))
    elif machine.disk_size_gb and machine.disk_size_gb < int(image.get("diskSizeGb", 0)):
        message = f"The image has {image['diskSizeGb']} GB, and this boot disk {machine.disk_size_gb}."
        yield machine.at_its_setting(DISK_TOO_SMALL.at("disk_size_gb", message=message))


def _is_reserved(google: Google, module: PlannedModule) -> Iterator[Problem]:
    machine, parts = module.vms[0], str(module.reservation).split("/")
    project, name = (
        (parts[1], parts[3]) if parts[0] == "projects" and parts[1:] else (module.project, parts[0])
    )
    zone = zones_of(machine)[0]
    reservation = google.find(COMPUTE, f"projects/{project}/zones/{zone}/reservations/{name}")
    hint = f"See: gcloud compute reservations list --project {project}"
    if reservation is None:
        yield NOT_FOUND.at("reservation_name", message=f"{zone} has no reservation {name}.", hint=hint)
        return
    held = reservation.get("specificReservation", {}).get("instanceProperties", {}).get("machineType")
    if held not in (None, machine.machine_type):
        message = f"Reservation {name} holds {held}, not {machine.machine_type}."
        yield NOT_FOUND.at("reservation_name", message=message, hint=hint)


def _keys(value: object, path: SettingPath) -> Iterator[tuple[SettingPath, str]]:
    if isinstance(value, BaseModel) and not isinstance(value, ModuleSettings):
        value = fields_of(value)
    if isinstance(value, Mapping | list):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _keys(item, (*path, step)) if step != "metadata" else ()
    elif isinstance(value, str) and _KEY.fullmatch(value):
        yield path, value


def _key_works(google: Google, name: str, path: SettingPath) -> Iterator[Problem]:
    _, project, _, location, _, ring, _, short = name.split("/")
    key, where = google.find("kms", name), f"--keyring {ring} --location {location} --project {project}"
    if key is None:
        hint = f"gcloud kms keys create {short} {where} --purpose encryption"
        yield NOT_FOUND.at(*path, message=f"There is no key {name}.", hint=hint)
    elif (primary := key.get("primary", {})).get("state") != "ENABLED":
        version = primary.get("name", "VERSION").rpartition("/")[2]
        hint = f"gcloud kms keys versions enable {version} --key {short} {where}"
        yield NOT_FOUND.at(*path, message=f"Key {short} has no enabled primary version.", hint=hint)


def _subnets(module: PlannedModule) -> Iterator[tuple[SettingPath, Place]]:
    settings, places = module.settings, dict[SettingPath, Place]()
    if isinstance(settings, ExistingVpcSettings):
        places["subnetwork_name",] = Place(module.project, settings.region, settings.subnet_name)
    elif isinstance(settings, ExistingSubnetSettings):
        places["subnetwork_self_link" if settings.subnetwork_self_link else "subnetwork_name",] = (
            settings.place
        )
    # A link that is plain text comes from no module.
    for machine in module.vms if not isinstance(settings, CustomImageSettings) else ():
        for index, nic in enumerate(machine.interfaces):
            if isinstance(nic.subnetwork, str):
                path: SettingPath = ("additional_networks", index - 1) if index else ("primary_interface",)
                places[machine.at_its_setting(NOT_FOUND.at(*path, message="")).path] = place_in(
                    nic.subnetwork
                )
    yield from ((path, place) for path, place in places.items() if place.id)


def _subnet_is_there(
    google: Google, module: PlannedModule, place: Place, path: SettingPath
) -> Iterator[Problem]:
    network = module.setting("network_name") if isinstance(module.settings, ExistingVpcSettings) else None
    if network and not google.find(COMPUTE, f"projects/{place.project}/global/networks/{network}"):
        hint = f"See: gcloud compute networks list --project {place.project}"
        yield NOT_FOUND.at(
            "network_name", message=f"Project {place.project} has no network {network}.", hint=hint
        )
        return
    subnet = google.find(COMPUTE, str(place.id))
    hint = f"See: gcloud compute networks subnets list --project {place.project}"
    if subnet is None:
        message = f"Project {place.project} has no subnet {place.name} in {place.region}."
        yield NOT_FOUND.at(*path, message=message, hint=hint)
    elif network and not subnet["network"].endswith(f"/{network}"):
        yield NOT_FOUND.at(*path, message=f"Subnet {place.name} is not in network {network}.", hint=hint)
