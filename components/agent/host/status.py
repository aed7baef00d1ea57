"""Steps of a boot, reported in the guest attribute that `pulumi up` waits on."""

from __future__ import annotations

import contextlib
import json
import logging
from typing import Any, Iterator

from . import motd
from .errors import EXPECTED
from .metadata import Metadata
from .system import Host

KEY = "hpcstack/status"
LOG_BYTES = 4000
log = logging.getLogger(__name__)


class StepFailed(Exception):
    """Already logged and reported."""

    def __init__(self, step: str, cause: Exception) -> None:
        super().__init__(f"{step}: {cause}")
        self.step = step
        self.cause = cause


def read_report(text: str | None) -> dict[str, Any]:
    """Any user of the VM can write a guest attribute, so what is no report counts as none."""
    with contextlib.suppress(ValueError):
        if isinstance(status := json.loads(text or "{}"), dict):
            return status
    return {}


class _Tail(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.end = b""

    def emit(self, record: logging.LogRecord) -> None:
        self.end = (self.end + f"{self.format(record)}\n".encode(errors="replace"))[-LOG_BYTES:]


class Status:
    """with status.step("mount /home"): ...; then status.ready()."""

    def __init__(self, metadata: Metadata, digest: str | None = None, host: Host | None = None) -> None:
        """With `host`, its message of the day says the same."""
        self.digest = digest
        self._host = host
        self._metadata = metadata
        self._tail = _Tail()
        self._step = self._announced = ""

    @contextlib.contextmanager
    def step(self, words: str, announce: bool = True) -> Iterator[None]:
        """Any failure inside is reported, and raised as StepFailed.

        A VM may write ten guest attributes a minute, so steps that are always quick are not announced.
        """
        logging.getLogger().addHandler(self._tail)
        try:
            log.info("Step: %s", words)
            self._step = words
            if announce or not self._announced:
                self.announce()
            yield
        except StepFailed:
            raise
        except Exception as error:
            log.error("Failed to %s: %s", words, error, exc_info=not isinstance(error, EXPECTED))
            self._publish("failed", words, log=self._tail.end.decode(errors="ignore"))
            raise StepFailed(words, error) from error
        finally:
            logging.getLogger().removeHandler(self._tail)

    def announce(self) -> None:
        """Also for a step that is usually quick, once it turns out not to be."""
        if self._announced != self._step:
            self._announced = self._step
            self._publish("booting", self._step)

    def ready(self) -> None:
        log.info("Ready.")
        self._publish("ready", "ready")

    def _publish(self, state: str, step: str, **more: str) -> None:
        if self._host:
            # A full disk must not hide the failure that it caused.
            with contextlib.suppress(OSError):
                motd.show(self._host.path(motd.PATH), state, step)
        value = json.dumps({"state": state, "step": step, "digest": self.digest, **more}, ensure_ascii=False)
        try:
            # Progress may be lost to the rate limit. The outcome waits for the next minute.
            self._metadata.publish(KEY, value, patience=0 if state == "booting" else 90)
        except EXPECTED as error:
            log.warning("Could not report the state %s: %s", state, error)
