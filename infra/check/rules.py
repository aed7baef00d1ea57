"""The rules that only Google can judge."""

from components.core.findings import ERROR, NOTE, WARNING, Rule

UNCHECKED = Rule(
    "unchecked",
    WARNING,
    "`hpcstack check` got no answer to a question, so the mistake that it looks for may be there.",
    "Run it as an account with roles/viewer on the projects that the blueprint names.",
)
NOTHING_CHECKED = Rule(
    "nothing-checked",
    ERROR,
    "Google answered none of the questions of `hpcstack check`, so it knows no more than `validate`.",
    "Sign in again, as an account with roles/viewer on the projects that the blueprint names.",
    essential=True,
)
NO_PROJECT = Rule(
    "project-not-found", ERROR, "hpcstack deploys into a project that exists.", "Correct project_id."
)
NO_BILLING = Rule(
    "billing-off", ERROR, "Google makes nothing in a project with no open billing account.", "Link one."
)
API_OFF = Rule(
    "api-disabled",
    ERROR,
    "A project answers only for the APIs that are switched on in it.",
    "Switch it on, or list it in a service-enablement module.",
)
NO_PERMISSION = Rule(
    "permission-missing",
    ERROR,
    "`pulumi up` stops half way at the first thing that the deployer may not do.",
    "Grant the role. If it is granted under a condition, silence this.",
)
PERMISSION_DOUBTFUL = Rule(
    "permission-doubtful",
    WARNING,
    "The deployer lacks a permission on the project that may be granted on one account or subnet instead.",
    "Grant the role, on the project or on that resource.",
)
NOT_FOUND = Rule(
    "not-in-project",
    ERROR,
    "What a blueprint names and does not make must be there already, and be usable.",
    "Correct the name.",
)
QUOTA_IDLE = Rule(
    "quota-too-low", ERROR, "The stack cannot come up within the project's quota.", "Ask Google for more."
)
QUOTA_PEAK = Rule(
    "quota-limits-scale",
    WARNING,
    "Nodes beyond the project's quota fail to start, and their jobs are queued again.",
    "Ask Google for more, or lower node_count_dynamic_max.",
)
QUOTA_UNKNOWN = Rule(
    "quota-unchecked",
    NOTE,
    "Compute Engine's API does not report the quotas of newer machines and GPUs, of TPUs or of file systems.",
    "Compare `hpcstack plan` with the console's page Quotas & System Limits.",
)
FORBIDDEN = Rule(
    "policy-forbids",
    ERROR,
    "An organization policy refuses what the blueprint asks for.",
    "Change the blueprint, or ask for an exception for the project.",
)
MAY_BE_FORBIDDEN = Rule(
    "policy-may-forbid",
    WARNING,
    "An organization policy has a list that hpcstack cannot match in advance: of VMs, or groups of places.",
    "Read the policy.",
)
