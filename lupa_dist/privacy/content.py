"""Personal data recognised by the form of its values."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask
from lupa_dist.columns import Counts
from lupa_dist.validators import luhn, mod97
from lupa_dist.validators.text import has_form

_PROBED = 24
_BLOCK = 8192

EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
SPELT_EMAIL = r"(?i:[^@\s]+(?: ?[(\[] ?(?:at|arroba) ?[)\]] ?| (?:at|arroba) )[\w-]+(?:(?:\.| (?:dot|punto) )\w+)+)"
PHONE = (
    r"\+[0-9]{10,15}|\+[0-9]{1,3}[ -](?:\([0-9]{1,4}\) ?)?[0-9](?:[ .-]?[0-9]){6,12}"
    r"|\([0-9]{2,4}\) ?[0-9]{3,5}[ .-]?[0-9]{4}|(?:[0-9]{1,2}-)?[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}"
    r"|0[0-9]{2,4} [0-9]{3,4} [0-9]{3,4}"
)
CARD = r"[2-6][0-9]{3}(?:[ -]?[0-9]){9,15}"
IBAN = r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]){11,30}"
IP = r"(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})"
BARE_DOCUMENT = "[0-9]{7,12}"
WRITTEN_DOCUMENT = (
    r"[0-9]{1,2}\.[0-9]{3}\.[0-9]{3}-[0-9Kk]|[0-9]{2}\.[0-9]{3}\.[0-9]{3}\.[0-9]{4}|[0-9]{3}-[0-9]{2}-[0-9]{4}"
    r"|[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}"
)
CAPITALISED_WORDS = r"\p{Lu}[\pL'.-]*(?:,? \p{Lu}[\pL'.-]*){1,3}"

NATIONAL = {
    "es.nif": "[0-9XYZ][0-9]{7}-?[A-Z]",
    "cl.rut": r"[0-9]{1,2}\.?[0-9]{3}\.?[0-9]{3}-[0-9Kk]",
    "ar.cuit": "[23][0-9]-?[0-9]{8}-?[0-9]",
    "br.cpf": r"[0-9]{3}\.?[0-9]{3}\.?[0-9]{3}-?[0-9]{2}",
    "mx.curp": "[A-Z]{4}[0-9]{6}[HM][A-Z]{5}[0-9A-Z][0-9]",
}
"""Documents with a check digit: the module of `python-stdnum` that verifies each, and its form."""

DOCUMENT = "|".join([BARE_DOCUMENT, WRITTEN_DOCUMENT, "[0-9]{6,7}-[0-9]", *NATIONAL.values()])

_ANY_FORM = re.compile("|".join([EMAIL, SPELT_EMAIL, PHONE, CARD, IBAN, IP, DOCUMENT]))


@dataclass(frozen=True, repr=False)
class Content:
    """Trimmed values that are not blank, and their counts."""

    table: Counts

    def reaching(self, form: str, least: float) -> float | None:
        """The share of cells that have a form, if it reaches `least`. The search stops once too many lack it."""
        total = possible = self.table.total
        for start in range(0, len(self.table), _BLOCK):
            block = slice(start, start + _BLOCK)
            possible -= int(self.table.counts[block] @ ~has_form(self.table.values[block], form))
            if possible / total < least:
                return None
        return possible / total

    def accepted(self, validator: Callable[[pa.Array], pa.Array], first: int, least: float) -> float | None:
        """The share of cells that a validator accepts, if it reaches `least`. It is tried on `first` values first.

        The share must hold among distinct values too, or one frequent value that passes by chance would do.
        """
        for table in (spaced(self.table, first), self.table)[len(self.table) <= first :]:
            valid = to_mask(validator(table.values))
            share = int(table.counts @ valid) / table.total
            if min(share, valid.mean()) < least:
                return None
        return share


def spaced(table: Counts, size: int) -> Counts:
    return table if len(table) <= size else table.take(np.linspace(0, len(table) - 1, size).astype(np.intp))


def probe(table: Counts) -> pa.Array:
    """A few values, both of the frequent and of the rest, to rule out most columns at almost no cost."""
    ranks = np.cumsum(table.counts)
    places = np.arange(_PROBED) + 0.5
    by_cell = np.searchsorted(ranks, places * (ranks[-1] / _PROBED))
    return table.values.take(np.union1d(by_cell, (places * (len(table) / _PROBED)).astype(np.intp)))


def has_some_form(texts: Iterable[str]) -> bool:
    return any(len(text) < 256 and _ANY_FORM.fullmatch(text.strip()) for text in texts)


def card(values: pa.Array) -> pa.Array:
    return luhn(pc.replace_substring_regex(values, "[ -]", ""))


def iban(values: pa.Array) -> pa.Array:
    return mod97(pc.replace_substring_regex(pc.replace_substring(values, " ", ""), "^(.{4})(.*)$", r"\2\1"))


def national(module: str) -> Callable[[pa.Array], pa.Array]:
    is_valid = importlib.import_module(f"stdnum.{module}").is_valid
    return lambda values: pa.array([is_valid(value) for value in values.to_pylist()], pa.bool_())
