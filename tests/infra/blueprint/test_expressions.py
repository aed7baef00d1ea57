import pytest

from components.core.late import Ref
from tests.support.blueprints import VPC, blueprint, check, cluster, inputs, module, plan, setting, write

VARS = {"n": 3, "word": "hi", "yes": True, "list": [1, 2], "map": {"a": {"b": "deep"}, "with-dash": 7}}


def evaluated(text):
    return check(blueprint({"net": module(VPC)}, {**VARS, "result": text}))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("$(vars.n)", 3),
        ("$( vars.list )", [1, 2]),
        ("$(vars.word)-$(vars.n)-$(vars.yes)", "hi-3-true"),
        ("$(vars.map.a.b)", "deep"),
        ('$(vars.map["with-dash"])', 7),
        ("$(vars.list[1])", 2),
        ("$(concat(vars.list, [3],))", [1, 2, 3]),
        ("$(flatten([vars.list, [[3]]]))", [1, 2, 3]),
        ('$(merge({a = 1, "b c": 2}, null, {a = vars.word}))', {"a": "hi", "b c": 2}),
        ('$(ghpc_stage("files"))/a', "files/a"),
        ("$(vars.n * 2 + 1)", 7),
        ("$((vars.n + 1) / 2)", 2),
        ('$(vars.n > 2 && !vars.yes ? "a" : ":)")', ":)"),
        (r"echo \$(hostname) ${HOME}", "echo $(hostname) ${HOME}"),
        (r"\\$(vars.n)", "\\3"),
        (r"\((a))", "((a))"),
        ("", ""),
        ('$(format("%s-%03d", upper(vars.word), vars.n))', "HI-003"),
        ('$(cidrsubnet("10.0.0.0/16", 8, vars.n))', "10.0.3.0/24"),
        ("$([for n in vars.list : n * 2 if n > 1])", [4]),
        ('$(try(vars.map.z, "none"))', "none"),
        ("$(jsonencode(vars.map.a))", '{"b":"deep"}'),
    ],
)
def test_value(text, value):
    result = evaluated(text).vars["result"]
    assert (result, type(result)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "rule", "words"),
    [
        ("$(vars.wrod)", "unknown-reference", 'Did you mean "word"?'),
        ("$(net.network_id)", "unknown-reference", "only to other vars"),
        ("$(vars.result)", "reference-cycle", "result -> result"),
        ("$(vars.n", "invalid-expression", "never closed"),
        ("$(hostname)", "invalid-expression", r"write \$("),
        ('$(__import__("os"))', "invalid-expression", "no function __import__"),
        ("$(concta([1]))", "invalid-expression", 'Did you mean "concat"?'),
        ("$(concat(1))", "invalid-expression", "takes lists"),
        ("$(vars.list[2])", "invalid-expression", "no item 2"),
        ("$(vars.map.z)", "invalid-expression", "a, with-dash"),
        ("$(vars.word.__class__)", "invalid-expression", "has no part"),
        ("x$(vars.list)", "invalid-expression", "a list inside text"),
        ("$(timestamp())", "invalid-expression", "another result each time"),
        ('$(file("absent"))', "unreadable-file", "absent"),
        ("$(1 / 0)", "invalid-expression", "by zero"),
        ("$(vars.word * 2)", "invalid-expression", "not a usable number"),
        ("((var.n))", "invalid-expression", "raw Terraform"),
        ("$(" + "[" * 100 + "]" * 100 + ")", "invalid-expression", "nested"),
    ],
)
def test_mistake(text, rule, words):
    [finding] = evaluated(text).findings
    assert finding.rule == rule
    assert words in f"{finding.message} {finding.hint}"


def test_a_mistake_deep_in_a_script_is_shown_at_its_own_line():
    text = """\
blueprint_name: t
vars:
  deployment_name: t
  script: |
    echo \\$(date)
    echo one
      echo $(date)
deployment_groups: [{group: g, modules: [{id: x, source: modules/project/service-account}]}]
"""
    [position] = [f.position for f in check(text).findings if f.rule == "invalid-expression"]
    assert (position.line, position.column) == (7, 12)


def test_outputs_are_late_only_where_the_cloud_assigns_them():
    metadata = {"range": "$(net.subnetwork_address)", "server": "$(home.network_storage.server_ip)"}
    document = cluster(nodes=setting(metadata=metadata))
    given = check(document).modules["nodes"].settings.metadata
    assert given["range"] == "10.0.0.0/24"
    assert isinstance(given["server"], Ref)
    [template] = inputs(plan(document), "compute/instanceTemplate")
    assert (template["metadata"]["range"], template["metadata"]["server"]) == (
        "10.0.0.0/24",
        "(known after up)",
    )


def test_a_late_value_cannot_decide_a_shape():
    document = cluster(nodes=setting(machine_type="$(home.filestore_id)"))
    assert [finding.rule for finding in check(document).findings] == ["value-not-known-yet"]


@pytest.mark.parametrize(
    "text",
    [
        'format("%999999999s", "")',
        'indent(999999999, "a\\nb")',
        "setproduct(range(1000), range(1000), range(1000))",
        "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1]]]",
        'replace(format("%900000s", ""), " ", format("%900000s", ""))',
        "pow(10, 1e300)",
        'templatefile("self.tpl", {})',
    ],
)
def test_a_function_cannot_pass_the_limits(text, tmp_path):
    write('${templatefile("self.tpl", {})}', tmp_path, "self.tpl")
    [finding] = check(write(blueprint({"net": module(VPC)}, {"a": f"$({text})"}), tmp_path)).findings
    assert finding.rule in ("over-limit", "invalid-expression")


def test_a_template_is_a_file_of_the_blueprint_and_takes_late_values(tmp_path):
    template = write("%{ for n in list }${n},%{ endfor } $${HOME} ${ip}", tmp_path, "a.tpl")
    text = '$(templatefile("a.tpl", {list = [1, 2], ip = home.network_storage.server_ip}))'
    checked = check(write(cluster(nodes=setting(metadata={"a": text})), tmp_path))
    assert str(checked.modules["nodes"].settings.metadata["a"]) == "1,2, ${HOME} (known after up)"
    assert template in checked.files


def test_a_function_that_must_read_a_late_value_says_so():
    document = cluster(nodes=setting(metadata={"a": "$(upper(home.network_storage.server_ip))"}))
    [finding] = check(document).findings
    assert "Cannot compute with (known after up)" in finding.message
