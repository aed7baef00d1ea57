"""Every question about a blueprint, and their findings at its lines."""

from functools import partial

from components.agent.cloud.api import Api
from infra.blueprint.report import Finding
from infra.check import named, policies, project, quota
from infra.check.asking import Google, Question, answer
from infra.check.planned import PlannedModule, planned_modules
from infra.check.rules import NO_PROJECT, NOTHING_CHECKED, UNCHECKED
from infra.stack import CheckedStack


def check_online(stack: CheckedStack, api: Api, as_deployer: bool = True) -> list[Finding]:
    google, every = Google(api), list(planned_modules(stack.blueprint))
    by_project: dict[str, list[PlannedModule]] = {}
    for module in every:
        if module.project:
            by_project.setdefault(module.project, []).append(module)

    first = [
        Question(
            f"project {name}", modules[0].settings, ("project_id",), partial(project.exists, google, name)
        )
        for name, modules in by_project.items()
    ]
    problems = answer(first)
    absent = {id(problem.subject) for problem in problems if problem.rule is NO_PROJECT}
    questions: list[Question] = []
    for name, modules in by_project.items():
        if id(modules[0].settings) not in absent:
            questions += project.questions(google, name, modules, as_deployer)
            questions += quota.questions(google, name, modules)
            questions += policies.questions(google, name, modules, every, stack.ready_timeout is not None)
            questions += (each for module in modules for each in named.questions(google, module, every))
    elsewhere = [module for module in every if not module.project]
    questions += (each for module in elsewhere for each in named.questions(google, module, every))
    for module in (module for module in elsewhere if module.setting("project_id")):
        message = "Not checked: a project whose id is a secret, or is not known before deployment."
        problems.append(
            UNCHECKED.at("project_id", message=message, hint="Give it with --vars.").of(module.settings)
        )
    problems += answer(questions)
    if (first or questions) and not google.has_answered:
        subject = [*first, *questions][0].subject
        problems.append(NOTHING_CHECKED.at(message="Google answered no question.").of(subject))
    return stack.blueprint.place(problems)
