"""Compute Engine takes a reference in several spellings, and always answers with the full link."""

import re

from tests.provider.api.store import NOW, PREEXISTING, fingerprint, last

API = "https://www.googleapis.com/compute/v1/"


def relative(reference, path):
    """`path` is that of the resource that refers, which gives the project."""
    found = re.search("projects/.*", reference)
    return found[0] if found else f"projects/{path.split('/')[1]}/{reference}"


def full(reference, path):
    return API + relative(reference, path)


def existing(store, reference, path):
    """The resource that is referred to, or a 404."""
    target = relative(reference, path)
    if target not in store and last(target) in PREEXISTING:
        network = full(f"global/networks/{last(target)}", target)
        return {"selfLink": API + target, "name": last(target), "network": network}
    return store[target]


def scope(path):
    """Such as projects/p/zones/z."""
    return path.rsplit("/", 2)[0]


def insert(store, path, body):
    """Adds the fields that every resource has."""
    kind, place = path.split("/")[2:4]
    body.pop("params", None)  # input only
    body |= {"id": store.serial(), "creationTimestamp": NOW, "selfLink": API + path}
    body |= {} if kind == "global" else {kind.removesuffix("s"): full(f"{kind}/{place}", path)}
    store[f"ids/{body['id']}"] = path
    return store.add(path, body | {"labelFingerprint": fingerprint(body.get("labels"))})
