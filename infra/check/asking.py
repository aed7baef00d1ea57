"""Questions to Google, asked side by side, with each request sent once."""

import json
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from components.agent.cloud.api import Api, ApiError, Json
from components.core.findings import Problem, SettingPath, listing
from components.core.settings import ModuleSettings
from infra.check.rules import UNCHECKED

_AT_ONCE = 32


class Google:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._answers: dict[str, Future[Any]] = {}

    @property
    def has_answered(self) -> bool:
        """Says whether any request got an answer. That something does not exist is one."""
        errors = (answer.exception() for answer in self._answers.values())
        return any(error is None or getattr(error, "status", 0) == 404 for error in errors)

    def get(self, service: str, path: str) -> Json:
        return dict(self._once([service, path], lambda: self._api.call(service, "GET", path)))

    def find(self, service: str, path: str) -> Json | None:
        try:
            return self.get(service, path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def query(self, service: str, path: str, body: Json) -> Json:
        """For the methods that only read, though they take a body."""
        return dict(self._once([service, path, body], lambda: self._api.call(service, "POST", path, body)))

    def pages(self, service: str, path: str, **query: str) -> list[Json]:
        return list(self._once([service, path, query], lambda: list(self._api.pages(service, path, **query))))

    def _once(self, request: list[object], send: Callable[[], Any]) -> Any:
        mine: Future[Any] = Future()
        answer = self._answers.setdefault(json.dumps(request), mine)
        if answer is mine:
            try:
                mine.set_result(send())
            except Exception as error:
                mine.set_exception(error)
        return answer.result()


@dataclass(frozen=True)
class Question:
    """`subject` and `path` are the setting to blame if it goes unanswered."""

    about: str
    subject: ModuleSettings
    path: SettingPath
    ask: Callable[[], Iterable[Problem]]


def answer(questions: list[Question]) -> list[Problem]:
    """Questions that are refused for one reason share a finding."""

    def ask(question: Question) -> list[Problem] | ApiError:
        try:
            return [each if each.subject else each.of(question.subject) for each in question.ask()]
        except ApiError as error:
            return error

    problems: list[Problem] = []
    refused: dict[tuple[int, str], list[tuple[Question, ApiError]]] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for question, result in zip(questions, pool.map(ask, questions), strict=True):
            if isinstance(result, ApiError):
                refused.setdefault((result.status, result.reason), []).append((question, result))
            else:
                problems += result
    for group in refused.values():
        (first, error), topics = group[0], dict.fromkeys(question.about for question, _ in group)
        message = f"Not checked: {listing(topics, len(topics))}. Google said: {' '.join(str(error).split())}"
        problems.append(UNCHECKED.at(*first.path, message=message).of(first.subject))
    return problems
