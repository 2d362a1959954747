"""Which formats a column's dates are in, from the count of cells under each reading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, groupby

from lupa_dist.text.dates import DateKey


@dataclass(frozen=True)
class DateFormat:
    formato: str
    n: int
    estado: str
    n_inequivocos: int
    n_ambiguos: int
    anio_dos_digitos: bool
    granularidad: str
    keys: tuple[DateKey, ...]
    """The readings of the cells that are surely in this format."""
    unresolved: bool
    """Another order reads all its cells too."""


@dataclass(frozen=True)
class DateFormats:
    formats: tuple[DateFormat, ...]
    """The most frequent first."""
    cells: int
    """Cells that are a date in some format."""
    different: int
    """How many formats there are, counting once those that nothing tells apart."""

    @property
    def with_time(self) -> bool:
        return any("%M" in each.formato for each in self.formats)

    @property
    def summarised(self) -> tuple[DateKey, ...]:
        """The readings that statistics use: those of confirmed formats that name a day."""
        sure = (each for each in self.formats if each.estado == "confirmado" and each.granularidad == "dia")
        return tuple(key for each in sure for key in each.keys)


def _family(key: DateKey) -> tuple[object, ...]:
    return key.mark, key.short_year, key.suffix, key.layout


def settle(counts: Mapping[DateKey, int]) -> DateFormats:
    """Explain each family of separator and suffix by as few orders as will read all its cells."""
    formats: list[DateFormat] = []
    cells = different = 0
    for _, members in groupby(sorted(counts), _family):
        keys = list(members)
        cells += sum(counts[key] for key in keys if key.order == key.alternatives[0])
        covers = _smallest_covers({key.alternatives for key in keys})
        orders = sorted({order for cover in covers for order in cover})
        different += len(covers[0])
        for order in orders:
            own = [key for key in keys if key.order == order]
            n = sum(counts[key] for key in own)
            clear = sum(counts[key] for key in own if len(key.alternatives) == 1)
            unresolved = not all(order in cover for cover in covers)
            formats.append(
                DateFormat(
                    max(own, key=lambda key: key.fractional).format,
                    n,
                    "candidato" if unresolved or own[0].short_year else "confirmado",
                    clear,
                    n - clear,
                    own[0].short_year,
                    "mes" if order == "by" else "dia",
                    tuple(key for key in own if len(set(key.alternatives).intersection(orders)) == 1),
                    unresolved,
                )
            )
    return DateFormats(tuple(sorted(formats, key=lambda each: (-each.n, each.formato))), cells, different)


def _smallest_covers(choices: set[tuple[str, ...]]) -> list[tuple[str, ...]]:
    orders = sorted({order for choice in choices for order in choice})
    for size in range(1, len(orders)):
        covers = [cover for cover in combinations(orders, size) if all(set(cover) & set(c) for c in choices)]
        # Nearly every dd-mm-yy also reads as yy-mm-dd, which is taken only when nothing else will do.
        if covers := [cover for cover in covers if "ymd" not in cover] or covers:
            return covers
    return [tuple(orders)]
