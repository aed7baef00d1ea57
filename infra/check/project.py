"""The project itself: that it is there and paid for, its APIs, and what the caller may do in it."""

from collections.abc import Iterator
from functools import partial

from components.agent.cloud.api import COMPUTE, ApiError
from components.core.findings import Problem, listing
from infra.check import rules
from infra.check.asking import Google, Question
from infra.check.needs import Need, needs_of
from infra.check.planned import PlannedModule

MANAGER = "resourcemanager"


def exists(google: Google, project: str) -> Iterator[Problem]:
    try:
        state = google.get(MANAGER, f"projects/{project}").get("lifecycleState")
    except ApiError as error:
        # Resource Manager refuses a project that is not there as it does one that is not the caller's.
        if error.status not in (400, 403, 404):
            raise
        if google.find(COMPUTE, f"projects/{project}") is None:
            hint = "Take an id from: gcloud projects list"
            yield rules.NO_PROJECT.at("project_id", message=f"There is no project {project}.", hint=hint)
        return
    if state != "ACTIVE":
        hint = f"gcloud projects undelete {project}"
        yield rules.NO_PROJECT.at("project_id", message=f"Project {project} is being deleted.", hint=hint)


def questions(
    google: Google, project: str, modules: list[PlannedModule], as_deployer: bool
) -> Iterator[Question]:
    ask = partial(Question, subject=modules[0].settings, path=("project_id",))
    yield ask("billing", ask=partial(_is_paid_for, google, project))
    yield ask("the APIs", ask=partial(_apis_are_on, google, project, modules))
    if as_deployer:
        yield ask("the deployer's permissions", ask=partial(_may_deploy, google, project, modules))


def _is_paid_for(google: Google, project: str) -> Iterator[Problem]:
    if not google.get("billing", f"projects/{project}/billingInfo").get("billingEnabled"):
        hint = f"gcloud billing projects link {project} --billing-account ACCOUNT_ID"
        yield rules.NO_BILLING.at("project_id", message=f"Project {project} has no billing.", hint=hint)


def _apis_are_on(google: Google, project: str, modules: list[PlannedModule]) -> Iterator[Problem]:
    pages = google.pages(
        "serviceusage", f"projects/{project}/services", filter="state:ENABLED", pageSize="200"
    )
    on = {service["name"].rpartition("/")[2] for page in pages for service in page.get("services", ())}
    on.update(api for module in modules for api in module.setting("gcp_service_list") or ())
    # Cloud Storage answers under any of its three names.
    if on & {"storage-api.googleapis.com", "storage-component.googleapis.com"}:
        on.add("storage.googleapis.com")
    for module in modules:
        for api in (f"{need.api}.googleapis.com" for need in needs_of(module)):
            if api not in on:
                on.add(api)
                hint = f"gcloud services enable {api} --project {project}"
                message = f"{api} is off in project {project}."
                yield rules.API_OFF.at(message=message, hint=hint).of(module.settings)


def _may_deploy(google: Google, project: str, modules: list[PlannedModule]) -> Iterator[Problem]:
    needs = [(module, need) for module in modules for need in needs_of(module)]
    asked = sorted({permission for _, need in needs for permission in need.permissions})
    if not asked:
        return
    reply = google.query(MANAGER, f"projects/{project}:testIamPermissions", {"permissions": asked})
    lacking: dict[str, tuple[PlannedModule, Need, set[str]]] = {}
    for module, need in needs:
        if missing := set(need.permissions).difference(reply.get("permissions", ())):
            lacking.setdefault(need.role, (module, need, set()))[2].update(missing)
    for module, need, missing in lacking.values():
        rule = rules.PERMISSION_DOUBTFUL if need.on_a_resource else rules.NO_PERMISSION
        yield rule.at(
            message=f"In project {project}, this account lacks {listing(sorted(missing))}.",
            hint=f"gcloud projects add-iam-policy-binding {project} --member DEPLOYER "
            f"--role roles/{need.role}",
        ).of(module.settings)
