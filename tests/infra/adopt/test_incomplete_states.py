"""An attribute that is missing, null, empty or sensitive gives a result or a clear error."""

import pytest

from infra.adopt import kinds
from tests.support import toolkit_states as toolkit
from tests.support.toolkit_states import adopt, attributes_of, bucket, share, storage_blueprint

DEPLOYMENTS = {
    "cluster": (toolkit.cluster_blueprint, toolkit.cluster_state),
    "network": (toolkit.network_blueprint, toolkit.network_state),
}


def needed_by(resource):
    return {"id", *(path.partition(".")[0] for path in kinds.NEEDED.get(resource["type"], ()))}


@pytest.mark.parametrize("blank", ["missing", "sensitive", None, "", [], [None], [{}]], ids=str)
@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_each_resource_that_lacks_what_is_needed_is_named(tmp_path, deployment, blank):
    document, state = (make() for make in DEPLOYMENTS[deployment])
    lacking = [resource for resource in state if resource["type"] in kinds.NEEDED]
    for resource in lacking:
        [instance] = resource["instances"]
        for name in needed_by(resource) - {"id"}:
            if blank == "missing":
                del instance["attributes"][name]
            elif blank == "sensitive":
                instance["sensitive_attributes"].append([{"type": "get_attr", "value": name}])
            else:
                instance["attributes"][name] = blank

    refusals = toolkit.report(tmp_path, document, state)["refusals"]

    assert [refusal.partition(" has no usable ")[0] for refusal in refusals] == [
        f"{each['module']}.{each['type']}.{each['name']}" for each in lacking
    ]


@pytest.mark.parametrize("deployment", DEPLOYMENTS)
def test_a_state_with_only_what_is_needed_is_refused_for_its_differences(tmp_path, deployment):
    document, state = (make() for make in DEPLOYMENTS[deployment])
    for resource in state:
        [instance] = resource["instances"]
        instance["attributes"] = {name: instance["attributes"][name] for name in needed_by(resource)}

    done = adopt(tmp_path, document, state)

    assert (done.exit_code, "would be replaced" in done.output) == (1, True)


def test_a_network_with_no_mtu_keeps_the_one_that_it_has(tmp_path):
    state = toolkit.network_state()
    del attributes_of(state, "google_compute_network")["mtu"]
    adopt(tmp_path, toolkit.network_blueprint(), state)
    assert toolkit.pins(tmp_path)["net"] == {"mtu": 0}


def test_a_sensitive_path_that_leads_nowhere_hides_nothing(tmp_path):
    home = share()
    home["instances"][0]["sensitive_attributes"] = [[], [{"type": "index"}], [{"value": "a"}, {"value": "b"}]]
    assert adopt(tmp_path, storage_blueprint(), [home, bucket()]).exit_code == 0
