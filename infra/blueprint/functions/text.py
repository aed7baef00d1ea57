import re
from collections.abc import Iterator
from typing import Any

import re2  # type: ignore[import-untyped, unused-ignore]

from components.core import late
from components.core.late import Late
from infra.blueprint.functions.encoding import jsonencode
from infra.blueprint.values import as_flag, as_number, as_text, as_whole, exactly, known, require_room

_VERB = re.compile(r"%([-+ 0#]*)([0-9]{1,9})?(?:\.([0-9]{1,9}))?(?:\[([0-9]{1,9})\])?(.?)", re.S)


def chomp(text: str) -> str:
    return text.rstrip("\r\n")


def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


def format_(pattern: str, *values: object) -> str | Late:
    pieces: list[str | Late] = []
    done = position = used = size = 0
    for verb in _VERB.finditer(pattern):
        pieces.append(pattern[done : verb.start()])
        done = verb.end()
        if verb[0] == "%%":
            pieces.append("%")
            continue
        position = int(verb[4] or position + 1)
        if not 1 <= position <= len(values):
            raise ValueError(f"there is no value for {verb[0]}")
        require_room(size := size + int(verb[2] or 0) + int(verb[3] or 0) + len(str(values[position - 1])))
        pieces.append(_formatted(values[position - 1], verb[1], int(verb[2] or 0), verb[3], verb[5]))
        used = max(used, position)
    if used < len(values):
        raise ValueError("there are more values than the pattern takes")
    return late.join(*pieces, pattern[done:])


def _formatted(value: object, flags: str, width: int, precision: str | None, verb: str) -> str | Late:
    if verb and verb in "bdoxXeEfgG":
        number = as_whole(value) if verb in "bdoxX" else exactly(value) if verb == "f" else as_number(value)
        sign = "+" if "+" in flags else " " * (" " in flags)
        places = "" if verb in "bdoxX" else f".{precision or 6}"
        lead = f"<{sign}" if "-" in flags else sign + "0" * ("0" in flags)
        return format(number, f"{lead}{width or ''}{places}{verb}")
    if verb == "v":
        text = as_text(value) if isinstance(value, str | Late) and "#" not in flags else jsonencode(value)
    elif verb in ("s", "q"):
        text = as_text(value) if precision is None else known(as_text(value))[: int(precision)]
        text = jsonencode(text) if verb == "q" else text
    elif verb == "t":
        return as_text(as_flag(value))
    else:
        raise ValueError(f"there is no verb %{verb}")
    pad = str.ljust if "-" in flags else str.rjust
    return pad(known(text), width, "0" if "0" in flags else " ") if width else text


def formatlist(pattern: str, *values: object) -> list[str | Late]:
    lengths = {len(value) for value in values if isinstance(value, list)} or {1}
    if len(lengths) > 1:
        raise ValueError("the lists differ in length")
    texts, size = [], 0
    for index in range(lengths.pop()):
        texts.append(
            format_(pattern, *(value[index] if isinstance(value, list) else value for value in values))
        )
        require_room(size := size + len(str(texts[-1])))
    return texts


def indent(spaces: int, text: str) -> str:
    if spaces < 0:
        raise ValueError("it takes no negative number of spaces")
    require_room(spaces * (text.count("\n") + 1))
    return text.replace("\n", "\n" + " " * spaces)


def join(separator: str, first: list[Any], *others: list[Any]) -> str | Late:
    items = [as_text(item) for each in (first, *others) for item in each]
    require_room(len(separator) * len(items))
    return late.join(*[piece for item in items for piece in (separator, item)][1:])


def lower(text: str) -> str:
    return text.lower()


def _matches(pattern: str, text: str) -> Iterator[Any]:
    """RE2 is what Terraform has, and takes linear time whatever the pattern."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        raise ValueError(f"{pattern!r} is not a regular expression of RE2") from None
    end = -1
    for found in compiled.finditer(text):
        # Go skips an empty match that touches the one before.
        if found.end() > end:
            yield found
        end = found.end()


def _captured(found: Any) -> object:
    named, groups = found.groupdict(), list(found.groups())
    if named and len(named) < len(groups):
        raise ValueError("the pattern mixes named and unnamed groups")
    return named or groups or found.group()


def regex(pattern: str, text: str) -> object:
    for found in _matches(pattern, text):
        return _captured(found)
    raise ValueError("the pattern does not match")


def regexall(pattern: str, text: str) -> list[object]:
    require_room(pattern.count("(") * len(text))
    return list(map(_captured, _matches(pattern, text)))


def replace(text: str, old: str, new: str) -> str:
    if not (len(old) > 1 and old[0] == old[-1] == "/"):
        require_room(text.count(old) * len(new))
        return text.replace(old, new)
    pieces, done, size = [], 0, 0
    for found in _matches(old[1:-1], text):
        require_room(size := size + len(new) + new.count("$") * len(found.group()))
        pieces += [text[done : found.start()], _expanded(new, found)]
        done = found.end()
    return "".join(pieces) + text[done:]


def _expanded(new: str, found: Any) -> str:
    groups = {
        **{str(n): text for n, text in enumerate((found.group(), *found.groups()))},
        **found.groupdict(),
        "$": "$",
    }
    return re.sub(r"\$(?:\{(\w+)\}|(\w+|\$))", lambda name: groups.get(name[1] or name[2]) or "", new)


def split(separator: str, text: str) -> list[str]:
    return text.split(separator) if separator else list(text)


def startswith(text: str, prefix: str) -> bool:
    return text.startswith(prefix)


def strcontains(text: str, part: str) -> bool:
    return part in text


def strrev(text: str) -> str:
    return text[::-1]


def substr(text: str, offset: int, length: int) -> str:
    return text[offset:][: length if length >= 0 else None]


def title(text: str) -> str:
    return re.sub(r"\b\w", lambda first: first[0].upper(), text)


def tostring(value: object) -> str | Late | None:
    return None if value is None else as_text(value)


def trim(text: str, characters: str) -> str:
    return text.strip(characters)


def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


def trimspace(text: str) -> str:
    return text.strip()


def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


def upper(text: str) -> str:
    return text.upper()
