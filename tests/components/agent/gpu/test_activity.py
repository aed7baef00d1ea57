import os

import pytest

from components.agent.gpu import activity, tickets
from components.agent.host.commands import Result
from components.agent.host.errors import AgentError


@pytest.mark.parametrize("work", [None, "cpu", "gpu", "keys"])
def test_what_counts_as_work(machine, work):
    machine.write("/sys/fs/cgroup/cpu.stat", f"usage_usec {10**9 if work == 'cpu' else 0}\n")
    machine.answers["nvidia-smi"] = lambda: Result(0, f"0\n{40 if work == 'gpu' else 0}\n")
    machine.write("/dev/pts/0")
    os.utime(machine.host.path("/dev/pts/0"), (2**32 if work == "keys" else 0, 0))
    activity.note(machine.host)
    os.utime(machine.host.path("/run/hpcstack/active"), (0, 0))

    activity.Meter(machine.host).look()

    assert (activity.idle_seconds(machine.host) < 3600) == bool(work)


def test_a_ticket_counts_while_it_is_held_and_only_if_its_owner_wrote_it(machine):
    host = machine.host
    host.path(tickets.FOLDER).mkdir(parents=True)
    with tickets.issued(host) as ticket:
        [file] = host.path(tickets.FOLDER).iterdir()
        assert tickets.owner(host, ticket) == file.owner()
        file.write_text("")
        with pytest.raises(AgentError):
            tickets.owner(host, ticket)
    with pytest.raises(AgentError):
        tickets.owner(host, ticket)
