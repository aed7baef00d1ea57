"""What a module takes for itself, and the rules that find two modules taking the same thing."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from components.core.findings import ERROR, WARNING, Problem, Rule, SettingPath, listing
from components.core.late import Late
from components.core.links import Network, Subnet
from components.core.settings import ModuleSettings
from components.core.types import CLOUD_NAME, CLOUD_NAME_IN_WORDS

POOL_TOO_SMALL = Rule(
    "storage-pool-too-small",
    ERROR,
    "A storage pool holds no more than its capacity.",
    "Raise the pool's capacity_gib, or lower a volume's.",
)
NAME_CLASH = Rule(
    "name-clash",
    ERROR,
    "Two resources of one kind cannot share a name, in one stack or in two.",
    "Give one of them another name.",
)
SHARED_NAME = Rule(
    "stacks-share-name",
    WARNING,
    "`review --base` found a name in two stacks that Google may let both take, such as a Slurm cluster's.",
    "Give each stack a name of its own, such as with slurm_cluster_name.",
)
BAD_DERIVED_NAME = Rule(
    "invalid-derived-name",
    ERROR,
    "Cloud names are built from the deployment name and other settings, and must still fit Google's pattern.",
    "Shorten or change the settings that the name is built from.",
)
RANGE_OVERLAP = Rule(
    "range-overlap",
    ERROR,
    "Subnets, Filestore ranges and private service ranges of one network cannot overlap.",
    "Move one of the ranges.",
)
SUBNET_TOO_SMALL = Rule(
    "subnet-too-small",
    WARNING,
    "Every VM takes an address, and Google keeps four of each subnet. Nodes past that fail to start.",
    "Give the subnet a larger range, or lower the node counts.",
)
ADDRESS_CLASH = Rule(
    "address-clash",
    ERROR,
    "An address of a subnet belongs to one VM.",
    "Give each VM an address of its own.",
)
NAT_TOO_SMALL = Rule(
    "nat-too-small",
    WARNING,
    "A NAT address has 64,512 ports, and each VM with no public address takes 64. "
    "Those past that have no internet.",
    "Raise the network's ips_per_nat.",
)

RESERVED_PER_SUBNET = 4
_VMS_PER_NAT_ADDRESS = 64_512 // 64


@dataclass(frozen=True)
class NameClaim:
    """`name` is unique among things of this `kind` in `scope`: a project and then any region or zone.

    A global name has no scope. With `cloud_name`, it must also fit Compute Engine's pattern for names.
    `if_shared` says what goes wrong when two stacks take a name that Google lets both have.
    """

    kind: str
    name: str
    path: SettingPath = ()
    scope: tuple[object, ...] = ()
    cloud_name: bool = True
    hint: str | None = None
    if_shared: str | None = None

    @property
    def places(self) -> tuple[object, ...]:
        """The scope, with the text of the late values that have one."""
        return tuple(part.known or part if isinstance(part, Late) else part for part in self.scope)

    @property
    def is_placed(self) -> bool:
        """Whether the scope means the same outside this blueprint: its project, at least, is given."""
        return None not in self.scope[:1]


@dataclass(frozen=True)
class RangeClaim:
    network: Network
    cidr: str
    purpose: str
    path: SettingPath = ()


@dataclass(frozen=True)
class AddressClaim:
    """Up to `count` addresses of a subnet at once."""

    subnet: Subnet
    count: int
    path: SettingPath = ()
    needs_nat: bool = False


@dataclass(frozen=True)
class FixedAddressClaim:
    """`subnet` is the subnet where that is known, or else its link."""

    subnet: object
    address: str
    path: SettingPath = ()


@dataclass(frozen=True)
class ShareClaim:
    """`gib` of a storage pool that has `room`."""

    pool: object
    room: int
    gib: int
    path: SettingPath = ()


Claim = NameClaim | RangeClaim | AddressClaim | FixedAddressClaim | ShareClaim
Kind = TypeVar("Kind", bound=Claim)
Claimed = Sequence[tuple[ModuleSettings, Kind]]


def clashes(claims: Claimed[Claim]) -> Iterator[Problem]:
    """Takes the claims in blueprint order, and blames the later of two."""
    yield from _names([(owner, claim) for owner, claim in claims if isinstance(claim, NameClaim)])
    yield from _ranges([(owner, claim) for owner, claim in claims if isinstance(claim, RangeClaim)])
    yield from _addresses([(owner, claim) for owner, claim in claims if isinstance(claim, AddressClaim)])
    yield from _nat([(owner, claim) for owner, claim in claims if isinstance(claim, AddressClaim)])
    yield from _fixed([(owner, claim) for owner, claim in claims if isinstance(claim, FixedAddressClaim)])
    yield from _shares([(owner, claim) for owner, claim in claims if isinstance(claim, ShareClaim)])


def _holder(owner: ModuleSettings, blamed: ModuleSettings) -> str:
    return "this module" if owner is blamed else f'module "{owner.module_id}"'


def _names(claims: Claimed[NameClaim]) -> Iterator[Problem]:
    taken: dict[object, ModuleSettings] = {}
    blamed: set[object] = set()
    for owner, claim in claims:
        key = (claim.kind, claim.places, claim.name)
        if claim.cloud_name and not re.fullmatch(CLOUD_NAME, claim.name):
            rule = BAD_DERIVED_NAME
            message = (
                f'The {claim.kind} would be named "{claim.name}" ({len(claim.name)} characters). '
                f"A name is {CLOUD_NAME_IN_WORDS}."
            )
        elif key in taken:
            rule = NAME_CLASH
            message = f'The {claim.kind} "{claim.name}" is already made by {_holder(taken[key], owner)}.'
        else:
            taken[key] = owner
            continue
        # One cause usually spoils all of a module's names.
        if (id(owner), rule.id) not in blamed:
            blamed.add((id(owner), rule.id))
            problem = rule.at(*claim.path, message=message, hint=claim.hint).of(owner)
            # Two of one module would be one resource to Pulumi.
            yield replace(problem, essential=taken.get(key) is owner)


def _ranges(claims: Claimed[RangeClaim]) -> Iterator[Problem]:
    by_network = defaultdict(list)
    for order, (_, claim) in enumerate(claims):
        by_network[claim.network].append((ipaddress.IPv4Network(claim.cidr), order))
    for ranges in by_network.values():
        # CIDR ranges nest or are apart, so in sorted order only the last outermost one can hold the next.
        (outer, outer_order), *others = sorted(ranges)
        for cidr, order in others:
            if not cidr.subnet_of(outer):
                outer, outer_order = cidr, order
                continue
            (holder, first), (owner, second) = (claims[index] for index in sorted((order, outer_order)))
            yield RANGE_OVERLAP.at(
                *second.path,
                message=f"{second.cidr} ({second.purpose}) overlaps {first.cidr} "
                f"({first.purpose}, of {_holder(holder, owner)}).",
            ).of(owner)


def _fixed(claims: Claimed[FixedAddressClaim]) -> Iterator[Problem]:
    taken: dict[object, ModuleSettings] = {}
    for owner, claim in claims:
        if holder := taken.get((claim.subnet, claim.address)):
            message = f"{claim.address} is already taken by a VM of {_holder(holder, owner)}."
            yield ADDRESS_CLASH.at(*claim.path, message=message).of(owner)
        taken.setdefault((claim.subnet, claim.address), owner)


def _shares(claims: Claimed[ShareClaim]) -> Iterator[Problem]:
    taken: dict[object, int] = defaultdict(int)
    for owner, claim in claims:
        taken[claim.pool] += claim.gib
        if taken[claim.pool] - claim.gib <= claim.room < taken[claim.pool]:
            message = (
                f"With this one, the volumes take {taken[claim.pool]:,} GiB of a pool of {claim.room:,}."
            )
            yield POOL_TOO_SMALL.at(*claim.path, message=message).of(owner)


def _nat(claims: Claimed[AddressClaim]) -> Iterator[Problem]:
    by_gateway = defaultdict(list)
    for owner, claim in claims:
        if claim.needs_nat and claim.subnet.nat_addresses:
            by_gateway[claim.subnet.network, claim.subnet.region].append((owner, claim))
    for (network, _), users in by_gateway.items():
        owner, largest = max(users, key=lambda user: user[1].count)
        peak, room = (
            sum(claim.count for _, claim in users),
            largest.subnet.nat_addresses * _VMS_PER_NAT_ADDRESS,
        )
        if peak > room:
            message = (
                f'At full scale {peak:,} VMs are behind the NAT of "{network.name}", which serves {room:,}.'
            )
            hint = f"Set the network's ips_per_nat to {-(-peak // _VMS_PER_NAT_ADDRESS)}."
            yield NAT_TOO_SMALL.at(*largest.path, message=message, hint=hint).of(owner)


def _addresses(claims: Claimed[AddressClaim]) -> Iterator[Problem]:
    by_subnet = defaultdict(list)
    for owner, claim in claims:
        by_subnet[claim.subnet].append((owner, claim))
    for subnet, users in by_subnet.items():
        room = ipaddress.IPv4Network(subnet.cidr).num_addresses - RESERVED_PER_SUBNET
        peak = sum(claim.count for _, claim in users)
        if peak <= room:
            continue
        users.sort(key=lambda user: -user[1].count)
        owner, largest = users[0]
        shares = listing((f"{user.module_id} {claim.count}" for user, claim in users), limit=5)
        prefix = 32 - (peak + RESERVED_PER_SUBNET - 1).bit_length()
        yield SUBNET_TOO_SMALL.at(
            *largest.path,
            message=f'At full scale {peak} VMs ({shares}) need an address in subnet "{subnet.name}", '
            f"but {subnet.cidr} has {room}.",
            hint=f"Give the subnet a /{prefix} or larger, or lower the node counts.",
        ).of(owner)
