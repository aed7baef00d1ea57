"""A review as a pull request's comment."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from infra.blueprint import rendering
from infra.review.comparison import StackReview
from infra.review.report import Item, Section
from infra.review.summary import COUNTS_NOTE, Verdict, merged, verdicts

# GitHub takes 65,536 characters; the rest is room for what a workflow adds.
MAX_BYTES = 60_000
_CUT = "*Some detail is left out to fit a comment. Run `hpcstack review --full` for all of it.*"
_LONGEST_LINE = 500
# With the blank line and the fold's own, a reader sees 20 at most.
_UNFOLDED_LINES = 18


def escape(text: str) -> str:
    """Text that stays text: no markup, HTML, link, mention or issue reference."""
    line = rendering.printable(text[:_LONGEST_LINE]).replace("\n", " ").strip() + "…" * (
        len(text) > _LONGEST_LINE
    )
    # An underscore inside a word is no markup, and setting names are full of them.
    line = re.sub(r"[\\`*\[\]<>|~&$!]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])|^[-+#=]", r"\\\g<0>", line)
    return _unlinked(re.sub(r"^(\d+)([.)])", r"\1\\\2", line))


def _unlinked(text: str) -> str:
    """GitHub finds mentions, references, links and emoji after Markdown's escapes are gone."""
    return re.sub(r"(?i)(@|#(?=\d)|\bgh(?=-\d)|:(?=//|[-+\w]*[a-z][-+\w]*:)|www(?=\.))", "\\1\u200b", text)


def markdown(reviews: Sequence[StackReview], base: Path, full: bool = False) -> str:
    """A short list, and the rest in one fold. With `full`, nothing is folded, and there is a diagram."""
    if not reviews:
        return "No stack is affected.\n"
    room = MAX_BYTES - 3 * len(_CUT) - len(COUNTS_NOTE)
    sections = [section for section in merged(reviews, base) if full or section.language != "mermaid"]
    lines = [line for verdict in verdicts(reviews) for line in _verdict(verdict)]
    if not full:
        short = [line for section in sections if not section.is_detail for line in _briefly(section)]
        spare = max(_UNFOLDED_LINES - len(lines), 1)
        if len(short) <= spare:
            sections = [section for section in sections if section.is_detail]
        lines += short if len(short) <= spare else [*short[: spare - 1], "- More is in the details."]
    head, whole = _fitting(lines, room)
    room -= len(head.encode())
    drawn = []
    for section in sections:
        opening = f"#### {escape(section.title)}\n\n"
        body, complete = _fitting(_lines(section), room - len(opening.encode()))
        drawn += [opening + body] if body else []
        room -= len(drawn[-1].encode()) + 2 if body else 0
        whole &= complete
    drawn += [] if whole else [_CUT]
    if drawn and not full:
        note = f" {COUNTS_NOTE}" * any(review.changes for review in reviews)
        drawn = [f"<details><summary>Details.{note}</summary>", *drawn, "</details>"]
    return "\n\n".join([head, *drawn]) + "\n"


def _verdict(verdict: Verdict) -> Iterator[str]:
    stacks, text = escape(verdict.stacks), escape(verdict.text)
    yield f"- **{stacks}: {text}**" if verdict.is_grave else f"- **{stacks}**: {text}"
    yield from (f"  - {escape(cost)}" for cost in verdict.costs)


def _briefly(section: Section) -> Iterator[str]:
    def joined(item: Item) -> str:
        return " · ".join(escape(text) for text in (item.text, *item.details))

    yield f"- **{escape(section.title)}**"
    yield from (f"  - {joined(item)}" for item in section.items)


def _fitting(lines: Sequence[str], room: int) -> tuple[str, bool]:
    kept = []
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0:
            break
        kept.append(line)
    return "\n".join(kept), len(kept) == len(lines)


def _lines(section: Section) -> list[str]:
    """The pieces that may be cut apart. Half a table or code block would not draw, so each is one."""
    if code := rendering.printable(section.code):
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
        return [f"{fence}{section.language}\n{code}\n{fence}"]
    if section.rows:
        table = [section.headings, *section.rows]
        heading, *rows = (f"| {' | '.join(map(escape, row))} |" for row in table)
        return ["\n".join([heading, "|---|---|--:|--:|", *rows])]
    return [
        line
        for item in section.items
        for line in (f"- {escape(item.text)}", *(f"  - {escape(detail)}" for detail in item.details))
    ]
