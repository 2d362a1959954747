"""Results for a terminal. What comes from the data is shown as text: no markup, no control characters."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text as Styled

from lupa_dist.messages import Language, Text
from lupa_dist.results.titles import masks_in

SEVERITY_STYLES = {"error": "bold red", "sospechoso": "yellow", "ok": "green"}

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ASCII = str.maketrans({"…": "...", "·": "|", "\u2013": "-", "±": "+/-"})
_LABEL = 9


def styled(value: object, style: str = "") -> Styled:
    text = "" if value is None else str(value)
    return Styled(_CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text), style)


def percentage(share: float, language: Language) -> str:
    """Only none is 0%, and only all is 100%.

    >>> [percentage(share, "en") for share in (0, 1e-6, 0.426, 0.99999, 1)]
    ['0%', '<0.1%', '42.6%', '>99.9%', '100%']
    """
    if share in (0, 1):
        return f"{share:.0%}"
    near = min(max(share, 0.001), 0.999)
    return "<" * (share < near) + ">" * (share > near) + Text("terminal.porcentaje", valor=near).render(language)


def console() -> Console:
    """A log or a pipe gets 120 columns, unless `COLUMNS` says otherwise."""
    terminal = Console(highlight=False)
    has_width = terminal.is_terminal or os.environ.get("COLUMNS", "").isdigit()
    return terminal if has_width else Console(highlight=False, width=max(terminal.width, 120))


def print_table(
    out: Console, headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        table.add_column(styled(header), justify="right" if place in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Styled) else styled(cell) for cell in row))
    # A log has no edge, and folding its dates and numbers would only garble them.
    (out if out.is_terminal else Console(highlight=False, width=max(out.width, 120))).print(table)


class Screen:
    """Makes lines that fit the terminal's width and encoding, so that they can be counted before they are printed."""

    def __init__(self, language: Language, everything: bool = False) -> None:
        self.language = language
        self.everything = everything
        """Whether `--todo` was given, and so no text is cut."""
        self.out = console()
        self.width = max(self.out.width, 40)
        self.is_unicode = not self.out.options.ascii_only

    def say(self, key: str, **parameters: object) -> str:
        return Text(f"terminal.{key}", **parameters).render(self.language)

    def safe(self, text: object) -> str:
        shown = masks_in(styled(text).plain, self.language)
        shown = shown if self.is_unicode else shown.translate(_ASCII)
        return shown.encode(self.out.encoding, "backslashreplace").decode(self.out.encoding)

    def cut(self, text: object, width: int) -> str:
        shown, dots = self.safe(text), self.safe("…")
        return shown if cell_len(shown) <= width else set_cell_size(shown, max(width - len(dots), 0)).rstrip() + dots

    def lines(self, text: str, style: str = "", most: int | None = 1, indent: int = 0) -> list[Styled]:
        """Wrapped, and cut after `most` lines."""
        room, rest = self.width - indent, self.safe(text)
        wrapped = [line.plain for line in Styled(rest).wrap(self.out, room)] if cell_len(rest) > room else [rest]
        if most and len(wrapped) > most and not self.everything:
            last = rest if most == 1 else " ".join(map(str.strip, wrapped[most - 1 :]))
            wrapped[most - 1 :] = [self.cut(last, room)]
        return [Styled(" " * indent + line.rstrip(), style) for line in wrapped]

    def heading(self, label: str, style: str, title: str, about: str, tag: str) -> list[Styled]:
        """An entry's first line. `about` gives way to the rest; `tag` is the identifier, for options and files."""
        title, tag = self.safe(title), self.safe(tag)
        room = self.width - _LABEL - cell_len(title) - cell_len(tag) - 2
        line = Styled.assemble((self.safe(label).ljust(_LABEL), style), (title, "bold"))
        if room < 0:
            return [line, *self.details(tag, "dim")]
        about = self.cut(f": {about}", room) if about and room >= _LABEL else ""
        return [Styled.assemble(line, set_cell_size(about, room + 2), (tag, "dim"))]

    def details(self, text: str, style: str = "", most: int | None = 1) -> list[Styled]:
        """Lines under a heading."""
        return self.lines(text, style, most, _LABEL)

    def columns(self, names: Sequence[str]) -> str:
        """One is named, and several are counted."""
        return self.say("n_columnas", n=len(names)) if len(names) > 1 else "".join(names)

    def print(self, lines: Iterable[Styled]) -> None:
        self.out.print(Styled("\n").join(lines), soft_wrap=True)
