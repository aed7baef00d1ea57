"""What gres.conf says of a node's GPUs, whether the program or the node writes it."""


def gres_line(gpus: int) -> str:
    return "Name=gpu File=/dev/nvidia" + ("0" if gpus == 1 else f"[0-{gpus - 1}]")
