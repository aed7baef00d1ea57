import hashlib

import pytest

from components.agent.gpu import sources
from components.agent.gpu.config import Spark
from tests.components.agent.gpu.test_archive import tgz

ARCHIVE = tgz("top/a")


@pytest.mark.parametrize(
    "from_mirror", [(200, ARCHIVE), (404, b""), (200, b"other")], ids=["good", "gone", "wrong"]
)
def test_the_slow_source_is_asked_only_if_the_mirror_fails(machine, server, tmp_path, from_mirror):
    sha256 = hashlib.sha256(ARCHIVE).hexdigest()
    spark = Spark(server.url, sha256, 7077, "10.0.0.2", "10.0.0.2", [f"{server.url}-mirrored"])
    server.replies += [from_mirror, (200, ARCHIVE)]

    sources.install(machine.host, spark, tmp_path / "all/release")

    assert len(server.replies) == (from_mirror[1] == ARCHIVE)
    assert (tmp_path / "all/release/a").read_text() == "text"
    assert machine.host.path(f"/opt/hpcstack/spark-archive/{sha256}").read_bytes() == ARCHIVE
