"""Google's replies, as the tests of the daily commands need them."""

import json

PROJECT = "projects/test-project"
REGION = f"{PROJECT}/locations/us-central1"


def listed(*names, status="RUNNING", **more):
    vms = [{"name": name, "status": status, "labels": {"ghpc_deployment": "lab"}, **more} for name in names]
    return {"items": {"zones/us-central1-a": {"instances": vms}}}


def report(**status):
    return {
        "queryValue": {"items": [{"namespace": "hpcstack", "key": "status", "value": json.dumps(status)}]}
    }


def snapshot(name, created="2026-12-30T04:00:00Z", disk="lab-controller-save", zone="us-central1-a"):
    return {
        "selfLink": f"https://www.googleapis.com/compute/v1/{PROJECT}/global/snapshots/{name}",
        "sourceDisk": f"https://www.googleapis.com/compute/v1/{PROJECT}/zones/{zone}/disks/{disk}",
        "creationTimestamp": created,
        "status": "READY",
    }
