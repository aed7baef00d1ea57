import json
import logging

import pytest

from components.agent.host import commands
from components.agent.host.metadata import Metadata
from components.agent.host.status import Status, StepFailed
from components.core.catalogue.tables import facts
from tests.components.agent.host.doubles import Machine, Reports, pages


def test_a_failure_is_published_with_its_step_and_the_end_of_the_log():
    stored = {}
    with pages(stored) as url, pytest.raises(StepFailed), Status(Metadata(url), "abc").step("do it"):
        logging.getLogger("test").warning("é" * 9000)
        commands.run("sh", "-c", "echo broken >&2; exit 4")
    status = json.loads(stored["/instance/guest-attributes/hpcstack/status"])
    assert (status["state"], status["step"], status["digest"]) == ("failed", "do it", "abc")
    assert status["log"].endswith("ended with status 4: broken\n")
    assert len(status["log"].encode()) <= 4096


def test_a_missing_attribute_is_none():
    with pages({"/instance/attributes/a": b"1"}) as url:
        assert [Metadata(url).attribute(key) for key in "ab"] == ["1", None]


def test_the_message_of_the_day_follows_the_boot_and_keeps_the_users_lines(tmp_path):
    machine = Machine(tmp_path)
    machine.put("/etc/motd", f"Welcome.\n{facts()['slurm_images']['motd']}\n")
    status, said = Status(Reports(), host=machine.host), machine.host.path("/etc/motd").read_text

    with pytest.raises(StepFailed), status.step("mount /home"):
        booting = said()
        raise OSError
    failed = said()
    status.ready()

    assert booting == 'Welcome.\nhpcstack: this VM is not ready yet. It is at the step "mount /home".\n'
    assert failed.startswith('Welcome.\nhpcstack: this VM failed at the step "mount /home".')
    assert said() == "Welcome.\nhpcstack: this VM is ready.\n"
