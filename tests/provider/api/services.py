"""The smaller APIs: file systems, accounts and roles, service peering, enabled APIs and dashboards."""

from components.cloud_model.links import project_number
from tests.provider.api import links
from tests.provider.api.store import NOW, Refusal, fingerprint, last, page, require


def done(response):
    return {"name": "operations/1", "done": True, "response": response}


def _without_defaults(value):
    """These APIs leave false and zero out of their answers."""
    if isinstance(value, dict):
        return {key: _without_defaults(item) for key, item in value.items() if item not in (False, None, "")}
    return [_without_defaults(item) for item in value] if isinstance(value, list) else value


def _file_system(store, request, kind, fill_in):
    if request.verb == "GET":
        return store[f"{kind}/{request.path}"]
    if request.verb == "DELETE":
        require(not store[f"{kind}/{request.path}"].get("deletionProtectionEnabled"), "It is protected")
        return done(store.pop(f"{kind}/{request.path}"))
    name = f"{request.path}/{request.query['instanceId']}"
    instance = fill_in(name, _without_defaults(request.body)) | {"name": name, "createTime": NOW}
    return done(store.add(f"{kind}/{name}", instance))


def _network(store, reference, path, peered):
    network = links.existing(store, reference if "/" in reference else f"global/networks/{reference}", path)
    require(network.get("peerings") or not peered, f"{reference} has no private service access")
    return links.relative(network["selfLink"], path)


def filestore(store, request):
    def fill_in(name, body):
        [network] = body["networks"]
        mode = network.setdefault("connectMode", "DIRECT_PEERING")
        link = _network(store, network["network"], name, mode == "PRIVATE_SERVICE_ACCESS")
        network["network"] = link.removeprefix(f"projects/{name.split('/')[1]}/global/networks/")
        # The name of an allocated range comes back as the block that was taken from it.
        if "/" not in network.get("reservedIpRange", ""):
            network["reservedIpRange"] = f"10.251.0.0/{29 if body['tier'].startswith('BASIC') else 26}"
        network["ipAddresses"] = [store.address("10.251")]
        for export in body["fileShares"][0].get("nfsExportOptions", ()):
            if export.get("squashMode") == "ROOT_SQUASH":
                export |= {"anonUid": "65534", "anonGid": "65534"} | export
        return {"protocol": "NFS_V3"} | body | {"state": "READY", "etag": fingerprint(body)}

    return _file_system(store, request, "file", fill_in)


def lustre(store, request):
    def fill_in(name, body):
        _network(store, body["network"], name, peered=True)
        return body | {
            "state": "ACTIVE",
            "mountPoint": f"{store.address('10.252')}@tcp:/{body['filesystem']}",
        }

    return _file_system(store, request, "lustre", fill_in)


def netapp(store, request):
    if request.verb == "GET":
        return store[f"netapp/{request.path}"]
    name, body = (
        f"{request.path}/{request.query.get('volumeId') or request.query['storagePoolId']}",
        request.body,
    )
    if "storagePool" in body:
        pool = store[f"netapp/{request.path.removesuffix('volumes')}storagePools/{body['storagePool']}"]
        require(int(body["capacityGib"]) <= int(pool["capacityGib"]), "The pool is too small")
        body["mountOptions"] = [{"exportFull": f"{store.address('10.253')}:/{body['shareName']}"}]
    else:
        _network(store, body["network"], name, peered=True)
    return done(store.add(f"netapp/{name}", _without_defaults(body) | {"name": name, "state": "READY"}))


def backup_plans(store, request):
    if request.verb == "GET":
        return store[f"backupdr/{request.path}"]
    name = f"{request.path}/{request.query.get('backupPlanId') or request.query['backupPlanAssociationId']}"
    return done(store.add(f"backupdr/{name}", _without_defaults(request.body) | {"name": name}))


def accounts(store, request):
    if request.verb == "GET":
        return store[request.path]
    project = request.path.split("/")[1]
    email = f"{request.body['accountId']}@{project}.iam.gserviceaccount.com"
    name = f"{request.path}/{email}"
    filled = {"name": name, "email": email, "projectId": project, "uniqueId": store.serial()}
    return store.add(name, request.body["serviceAccount"] | filled)


def policy(store, path, new):
    """Reads the policy, or sets it if there is a new one."""
    old = store.get(path, {"version": 1, "etag": "ACAB"})
    if new is None:
        return old
    if new.get("etag", old["etag"]) != old["etag"]:
        raise Refusal(409, "There were concurrent policy changes")
    store[path] = new | {"etag": fingerprint(new)}
    return store[path]


def projects(store, request):
    path, _, method = request.path.partition(":")
    if method:
        return policy(store, f"{path}/iam", request.body.get("policy"))
    number = project_number(last(path))
    store[f"numbers/{number}"] = path
    return {"projectId": last(path), "projectNumber": number, "lifecycleState": "ACTIVE"}


def connections(store, request):
    service, body = request.path.split("/")[1], request.body
    numbered = (body or request.query)["network"]
    if request.verb == "GET":
        return {"connections": store.under(f"peering/{service}/{numbered}/")}
    project = store[f"numbers/{numbered.split('/')[1]}"]
    for name in body["reservedPeeringRanges"]:
        require(f"{project}/global/addresses/{name}" in store, f"Allocated IP range '{name}' not found")
    peering = service.replace(".", "-")
    network = store[f"{project}/global/networks/{last(numbered)}"]
    connection = body | {"peering": peering, "service": f"services/{service}"}
    store.add(f"peering/{service}/{numbered}/", connection)
    producer = f"{links.API}projects/producer/global/networks/servicenetworking"
    network.setdefault("peerings", []).append({"name": peering, "network": producer, "state": "ACTIVE"})
    return done(connection)


def enabled_apis(store, request):
    path, _, method = request.path.partition(":")
    project = "/".join(path.split("/")[:2])
    if method:
        for name in request.body.get("serviceIds") or [last(path)]:
            store[f"{project}/services/{name}"] = name
        return done({})
    names = ["compute.googleapis.com", *store.under(f"{project}/services/")]
    listed = [{"name": f"{project}/services/{name}", "state": "ENABLED"} for name in names]
    return page(listed, "services", request.query)


def dashboards(store, request):
    if request.verb == "GET":
        return store[request.path]
    name = f"projects/{project_number(request.path.split('/')[1])}/dashboards/{store.serial()}"
    return store.add(name, _without_defaults(request.body) | {"name": name, "etag": fingerprint(name)})
