"""A file as people save it gives the same result as a clean one, or a message at the cause."""

import pytest

from infra.blueprint.expansion import expanded
from tests.support.blueprints import check

CLEAN = """\
blueprint_name: saved
vars:
  project_id: test-project
  deployment_name: lab
  region: us-central1
  zone: us-central1-a
deployment_groups:
- group: primary
  modules:
  - id: net
    source: modules/network/vpc
  - id: nodes
    source: community/modules/compute/schedmd-slurm-gcp-v6-nodeset
    use: [net]
    settings:
      disk_size_gb: 100
      enable_oslogin: false
      metadata: {note: plain}
      startup_script: |
        echo one
        echo two
  - id: queue
    source: community/modules/compute/schedmd-slurm-gcp-v6-partition
    use: [nodes]
    settings: {partition_name: queue}
  - id: ctl
    source: community/modules/scheduler/schedmd-slurm-gcp-v6-controller
    use: [net, queue]
    silence: [controller-default-account]
"""


@pytest.fixture
def saved(tmp_path):
    def checked(content):
        path = tmp_path / "mes données 日本" / "blüeprint.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return check(path)

    return checked


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + CLEAN, id="bom"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="crlf"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(), id="notepad"),
        pytest.param(f"---\n{CLEAN}---\n", id="document markers"),
        pytest.param(edited("vars:", "vars: # größe 日本 🚀"), id="comment"),
        pytest.param(edited("100", '"100"').replace("false", "'false'"), id="quoted"),
        pytest.param(edited("false", "False"), id="capital"),
        pytest.param(edited("false", "no"), id="no"),
        pytest.param(edited("100", "100.0"), id="float"),
        pytest.param(
            edited("network/vpc\n", "network/vpc\n    settings:\n    use:\n    outputs:\n"), id="empty"
        ),
        pytest.param(
            edited("use: [net]", "use: [&n net]").replace("[net, queue]", "[*n, queue]"), id="anchor"
        ),
        pytest.param(
            edited(
                "enable_oslogin: false",
                "<<: [{enable_oslogin: false, disk_size_gb: 7}, {enable_oslogin: true}]",
            ),
            id="merge",
        ),
    ],
)
def test_same_as_clean(saved, content):
    def result(checked):
        return checked.findings, [expanded(module) for module in checked.modules.values()]

    assert result(saved(content)) == result(saved(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "on",
        "Yes",
        "true",
        "010",
        "0x1F",
        "1:30",
        "2.10",
        "1e3",
        "1_000",
        "+1",
        "-0",
        ".5",
        "2024-01-01",
        ".inf",
        "1" * 30,
        "Remarque:\xa0oui",
    ],
)
def test_yaml_surprises_stay_text(saved, text):
    direct = edited("{note: plain}", f"\n        note: {text}")
    through_var = edited("vars:", f"vars:\n  v: {text}").replace(
        "{note: plain}", "{a: $(vars.v), b: x$(vars.v)}"
    )
    assert saved(direct).modules["nodes"].settings.metadata == {"note": text}
    assert saved(through_var).modules["nodes"].settings.metadata == {"a": text, "b": f"x{text}"}


@pytest.mark.parametrize(
    ("content", "rule", "line", "words"),
    [
        (
            edited("      metadata", "      disk_size_gb: 5\n      metadata"),
            "duplicate-key",
            18,
            "on line 16",
        ),
        (edited("      disk_size_gb", "\tdisk_size_gb"), "invalid-yaml", 16, "tab"),
        (edited("  region", "\xa0\xa0region"), "invalid-yaml", 5, "no-break space"),
        (edited("region: ", "region:\xa0"), "invalid-yaml", 5, "no-break space"),
        (edited("project_id: ", "project_id:\xa0"), "invalid-yaml", 3, "no-break space"),
        (edited("blueprint_name: ", "blueprint_name:\xa0 "), "invalid-yaml", 1, "no-break space"),
        (f"```yaml\n{CLEAN}```\n", "invalid-yaml", 1, "code fence"),
        (edited("test-project", ""), "blank-var", 3, "project_id"),
        (edited("test-project", '""'), "invalid-setting", 3, "project_id"),
        (edited("100", "$(vars.size"), "invalid-expression", 16, "never closed"),
        (edited("queue}", '"queue}'), "invalid-yaml", 25, "quoted scalar"),
        (edited("100", "*size"), "invalid-yaml", 16, "No anchor &size"),
        (edited("100", "!!python/object:os.system x"), "invalid-yaml", 16, "not supported"),
        (edited("100", "{{ size }}"), "invalid-yaml", 16, "must be text"),
        (edited("100", "1\x000"), "invalid-yaml", 16, "U+0000"),
        (edited("plain", "größe").encode("latin-1"), "invalid-yaml", 18, "not UTF-8"),
        (CLEAN.encode("utf-16"), "invalid-yaml", 1, "not UTF-8"),
        (f"{CLEAN}---\nvars: {{}}\n", "invalid-yaml", 30, "second YAML document"),
        ("", "invalid-setting", 1, "must be a map"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_message_at_the_cause(saved, content, rule, line, words):
    [finding] = saved(content).findings
    assert (finding.rule, finding.position.line) == (rule, line)
    assert words in finding.message


def with_vars(lines):
    return edited("vars:\n", "vars:\n" + "".join(f"  {line}\n" for line in lines))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN + "#" * 2**22, id="size"),
        pytest.param(with_vars(["v: " + "[" * 900 + "]" * 900]), id="nesting"),
        pytest.param(
            with_vars(["v0: &v0 [x]", *(f"v{i + 1}: &v{i + 1} [*v{i}, *v{i}]" for i in range(50))]),
            id="aliases",
        ),
        pytest.param(
            with_vars(["v0: &v0 [x]", *(f"v{i + 1}: &v{i + 1} [*v{i}]" for i in range(99))]),
            id="deep aliases",
        ),
        pytest.param(
            with_vars(["v0: xx", *(f"v{i + 1}: $(vars.v{i})$(vars.v{i})" for i in range(50))]), id="text"
        ),
        pytest.param(
            with_vars(["v0: [x]", *(f"v{i + 1}: $([vars.v{i}, vars.v{i}])" for i in range(50))]), id="lists"
        ),
        pytest.param(
            with_vars(["v0: [x]", *(f"v{i + 1}: $([vars.v{i}])" for i in range(2000))]), id="deep vars"
        ),
        pytest.param(with_vars([f"v: &v {'x' * 2**20}", f"w: [{'*v, ' * 5000}]"]), id="aliased text"),
        pytest.param(CLEAN + "".join(f"  - {{id: m{i}, source: x}}\n" for i in range(2000)), id="modules"),
    ],
)
def test_past_a_limit_is_refused(saved, content):
    assert [finding.rule for finding in saved(content).findings] == ["over-limit"]


def test_node_counts_are_limited(saved):
    [finding] = saved(edited("disk_size_gb: 100", "node_count_dynamic_max: 500001")).findings
    assert finding.message == "node_count_dynamic_max must be at most 500000, not 500001."
