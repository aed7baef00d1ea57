"""How long the agent takes on a compute node. Only `make bench` names this file, so no test run times it."""

import statistics

from tests.cluster.slurm import Slurm, small
from tests.support.blueprints import setting

MOST_SECONDS = 5


def test_from_the_start_up_script_to_slurmd(own_cloud):
    slurm = Slurm(own_cloud.deploy(small(ctl=setting(enable_default_mounts=False))))

    def boot(node):
        slurm.login.run(f"srun -w {node} true")
        script, slurmd = (
            int(own_cloud.vm(node).run(f"systemctl show -P ExecMainStartTimestampMonotonic {unit}"))
            for unit in ("google-startup-scripts", "slurmd")
        )
        return (slurmd - script) / 1e6

    seconds = statistics.median(boot(f"lab-nodes-{number}") for number in range(3))

    print(f"From a node's start-up script to slurmd: {seconds:.1f} s. The target is {MOST_SECONDS} s.")
    assert 0 < seconds <= MOST_SECONDS
