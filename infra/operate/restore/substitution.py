"""Carries a new address or id into the stored inputs that were made from the old one."""

import base64
import binascii
import hashlib
import re
from typing import Any

from components.cloud_model.values import is_secret, secret

# A start-up script holds its runners in one of these two ways where it does not hold them as text.
_ENCODED = re.compile(r"\A[A-Za-z0-9+/]{8,}={0,2}(?=\n?\Z)|(?<=decode ')[A-Za-z0-9+/]+={0,2}")


class Substitution:
    """Each text that it changes teaches it that text's digest, which manifests and metadata hold."""

    def __init__(self) -> None:
        self._new: dict[str, str] = {}

    def learn(self, old: object, new: object) -> None:
        if isinstance(old, str) and isinstance(new, str) and old and new and old != new:
            self._new[old] = new

    def learn_digest(self, old: str, new: str) -> None:
        self.learn(
            *(hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest() for text in (old, new))
        )

    def applied_to(self, value: Any) -> Any:
        if is_secret(value):
            return secret(self.applied_to(value["value"]))
        if isinstance(value, dict):
            return {key: self.applied_to(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.applied_to(item) for item in value]
        return self._in_text(value) if isinstance(value, str) and self._new else value

    def _in_text(self, old: str) -> str:
        text = _ENCODED.sub(self._in_encoded, old)
        # 10.0.0.2 is no part of 110.0.0.2 or 10.0.0.25, nor is a disk's link part of that of its successor.
        patterns = (
            rf"(?<![\d.]){re.escape(each)}(?!\d)" if each[0].isdigit() else rf"{re.escape(each)}(?![-\w])"
            for each in sorted(self._new, key=len, reverse=True)
        )
        new = re.sub("|".join(patterns), lambda found: self._new[found[0]], text)
        self.learn_digest(old, new)
        return new

    def _in_encoded(self, found: re.Match[str]) -> str:
        try:
            old = base64.b64decode(found[0], validate=True).decode(errors="surrogateescape")
        except binascii.Error:
            return found[0]
        new = self._in_text(old)
        return found[0] if new == old else base64.b64encode(new.encode(errors="surrogateescape")).decode()
