"""Cloud Storage, as far as reading objects goes. Requests are checked against its discovery document."""

import json
import re
from functools import cache
from urllib.parse import unquote

from googleapiclient.discovery_cache import get_static_doc

from tests.cluster.metadata import account_of, scopes_of


@cache
def _document():
    return json.loads(get_static_doc("storage", "v1"))


class Storage:
    def __init__(self):
        # By (bucket, name), and as (bucket, member).
        self.objects, self.readers = {}, set()

    def answer(self, request):
        """An assertion that fails here fails the test."""
        document = _document()
        method = document["resources"]["objects"]["methods"]["get"]
        pattern = "/" + document["servicePath"] + re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", method["path"])
        found = re.fullmatch(pattern, request.path)
        assert found, f"Not {method['id']}: {request.target}"
        assert request.method == method["httpMethod"], f"{request.method} {request.target}"
        known = document["parameters"] | method["parameters"]
        assert set(request.query) <= set(known), f"Unknown parameter in {request.target}"
        assert method["supportsMediaDownload"] and request.query.get("alt") == "media", request.target

        bucket, name = unquote(found["bucket"]), unquote(found["object"])
        if not (account := account_of(request.token)):
            return _error(401, "Invalid Credentials")
        if scopes_of(request.token).isdisjoint(method["scopes"]):
            return _error(403, "Provided scope(s) are not authorized")
        if (bucket, f"serviceAccount:{account}") not in self.readers:
            return _error(403, f"{account} does not have storage.objects.get access to the object.")
        if (bucket, name) not in self.objects:
            return _error(404, f"No such object: {bucket}/{name}")
        return 200, self.objects[bucket, name]


def _error(code, message):
    return code, json.dumps({"error": {"code": code, "message": message}})
