"""The failure that the daily commands report."""


class CannotOperate(Exception):
    """The message is for the operator."""
