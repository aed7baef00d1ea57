"""What the VM's metadata asks for."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..contract import GpuConfig
from ..host.metadata import Metadata
from ..host.parsing import parse

DIGEST = "hpcstack-digest"


class Spark(NamedTuple):
    url: str
    sha256: str
    port: int
    master: str  # The master's address.
    address: str  # This VM's.
    mirrors: Sequence[str] = ()

    @property
    def is_master(self) -> bool:
        return self.master == self.address

    @property
    def master_url(self) -> str:
        return f"spark://{self.master}:{self.port}"


def read(metadata: Metadata) -> GpuConfig:
    return parse(metadata.required("hpcstack-config"), GpuConfig, "hpcstack-config", optional=["master"])


def spark_of(config: GpuConfig, metadata: Metadata) -> Spark | None:
    if not (given := config["spark"]):
        return None
    address = metadata.get("instance/network-interfaces/0/ip")
    master = given["master"] if "master" in given else address  # noqa: SIM401 (mypy does not check get's key)
    return Spark(given["url"], given["sha256"], given["port"], master, address, given["mirrors"])
