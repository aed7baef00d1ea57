"""Disks, and the images that they are made from."""

from tests.provider.api import links
from tests.provider.api.store import last, require

# Families whose images are not simply named FAMILY-vDATE. `nightly` stands for a user's own.
_IMAGE_NAMES = {
    "debian-12": "debian-12-bookworm",
    "debian-12-arm64": "debian-12-bookworm-arm64",
    "ubuntu-2204-lts": "ubuntu-2204-jammy",
    "ubuntu-2404-lts-amd64": "ubuntu-2404-noble-amd64",
    "ubuntu-2404-lts-arm64": "ubuntu-2404-noble-arm64",
    "nightly": "build",
}


def image(store, path):
    """Any image exists. A family gives its newest, with the name that its publisher would choose."""
    folder, is_family, family = path.partition("/family/")
    if not is_family:
        return store.get(path) or {"name": last(path), "selfLink": links.API + path, "diskSizeGb": "20"}
    if own := [each for each in store.under(f"{folder}/") if each.get("family") == family]:
        return own[-1]
    stamp = "1768910400" if "schedmd-slurm-public" in folder else "v20260120"
    newest = f"{folder}/{_IMAGE_NAMES.get(family, family)}-{stamp}"
    return store.add(newest, image(store, newest) | {"family": family})


def own_image(store, path, body):
    source = links.existing(store, body["sourceDisk"], path)
    licenses = [links.full(link, path) for link in body.get("licenses", ())] + source["licenses"]
    inherited = {"diskSizeGb": source["sizeGb"], "guestOsFeatures": source["guestOsFeatures"]}
    return (
        {"storageLocations": ["us"], **inherited}
        | body
        | {"sourceDisk": source["selfLink"], "licenses": licenses, "status": "READY"}
    )


def disk(store, path, body):
    kind = last(body.get("type", "pd-standard"))
    body |= {"type": f"{links.API}{links.scope(path)}/diskTypes/{kind}", "status": "READY"}
    if "sourceImage" in body:
        source = image(store, links.relative(body["sourceImage"], path))
        size = body.setdefault("sizeGb", source["diskSizeGb"])
        require(int(size) >= int(source["diskSizeGb"]), "The disk cannot be smaller than the image")
        body |= {
            "sourceImage": source["selfLink"],
            "architecture": "ARM64" if "arm64" in source["name"] else "X86_64",
            "licenses": [links.full("global/licenses/os", links.relative(source["selfLink"], path))],
            "guestOsFeatures": [{"type": "UEFI_COMPATIBLE"}, {"type": "GVNIC"}],
        }
    if "sourceSnapshot" in body:
        body["sourceSnapshot"] = links.full(body["sourceSnapshot"], path)
    if kind == "hyperdisk-balanced":
        body = {
            "provisionedIops": "3600",
            "provisionedThroughput": "290",
            "accessMode": "READ_WRITE_SINGLE",
        } | body
    if key := body.get("diskEncryptionKey"):
        key["kmsKeyName"] += "/cryptoKeyVersions/1"
    return {"sizeGb": "500", "physicalBlockSizeBytes": "4096"} | body
