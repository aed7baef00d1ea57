import ipaddress

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def _network(prefix: str) -> Network:
    if not prefix.rpartition("/")[2].isdigit():
        raise ValueError(f"{prefix!r} is not a range such as 10.0.0.0/8")
    return ipaddress.ip_network(prefix, strict=False)


def _block(whole: Network, new_bits: int, number: int) -> Network:
    length = whole.prefixlen + new_bits
    if not (new_bits >= 0 and length <= whole.max_prefixlen and 0 <= number < 2**new_bits):
        raise ValueError(f"{whole} has no subnet {number} of {new_bits} more bits")
    return type(whole)((int(whole.network_address) + (number << whole.max_prefixlen - length), length))


def cidrhost(prefix: str, number: int) -> str:
    network = _network(prefix)
    if not -network.num_addresses <= number < network.num_addresses:
        raise ValueError(f"{prefix} has no host {number}")
    return str(network[number])


def cidrnetmask(prefix: str) -> str:
    if (network := _network(prefix)).version != 4:
        raise ValueError("only IPv4 has netmasks")
    return str(network.netmask)


def cidrsubnet(prefix: str, new_bits: int, number: int) -> str:
    return str(_block(_network(prefix), new_bits, number))


def cidrsubnets(prefix: str, *new_bits: int) -> list[str]:
    whole, used, subnets = _network(prefix), 0, []
    for bits in new_bits:
        if bits < 1:
            raise ValueError("each subnet needs at least one more bit")
        size = _block(whole, bits, 0).num_addresses
        number = -(-used // size)
        subnets.append(str(_block(whole, bits, number)))
        used = (number + 1) * size
    return subnets
