"""Named groups of validators."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, whole
from lupa_dist.errors import ErrorOpcion
from lupa_dist.validators.addresses import email, url
from lupa_dist.validators.check_digits import ci_uy, luhn, mod97, rut_uy
from lupa_dist.validators.codes import iso3166, iso4217
from lupa_dist.validators.text import Validator

VALIDATORS: dict[str, Validator] = {
    "iso3166_alpha2": iso3166,
    "iso3166_alpha3": partial(iso3166, kind="alpha3"),
    "iso3166_numerico": partial(iso3166, kind="numerico"),
    "iso4217": iso4217,
    "correo": email,
    "url": url,
    "luhn": luhn,
    "mod97": mod97,
    "cedula": ci_uy,
    "rut": rut_uy,
}
"""The built-in validators, by the names that a model file uses."""

INTERNATIONAL = ("iso3166_alpha2", "iso3166_alpha3", "iso4217", "correo", "luhn", "mod97")
URUGUAY = ("cedula", "rut")


@dataclass(frozen=True, eq=False)
class PackValidadores(Mapping[str, Callable[[Any], Any]]):
    """A mapping of names to validators. Call a member through `run_validator`, since it may be the user's own."""

    nombre: str
    validadores: Mapping[str, Callable[[Any], Any]]
    pais: str | None = None
    descripcion: str | None = None

    def __getitem__(self, name: str) -> Callable[[Any], Any]:
        return self.validadores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.validadores)

    def __len__(self) -> int:
        return len(self.validadores)

    def __hash__(self) -> int:
        return hash((self.nombre, *self.validadores))

    def __repr__(self) -> str:
        return f"PackValidadores({self.nombre!r}: {', '.join(self)})"


def run_validator(validator: Callable[[Any], Any], values: pa.Array) -> pa.Array:
    """The verdicts of any validator on an Arrow array.

    Built-in ones take the array itself. The user's own gets a pandas Series of the values that are not null.
    """
    if validator in VALIDATORS.values() or getattr(validator, "takes_arrow", False):
        return validator(values)
    present = to_mask(values.is_valid())
    answer = validator(pc.filter(values, present).to_pandas()) if present.any() else []
    try:
        answer = answer if isinstance(answer, pa.Array | pa.ChunkedArray) else pa.array(answer, from_pandas=True)
        valid = present.copy()
        valid[present] = to_mask(whole(answer).cast(pa.bool_())).reshape(int(present.sum()))
    except (pa.ArrowException, TypeError, ValueError):
        raise ErrorOpcion("A validator must take a Series and return one boolean for each of its values.") from None
    return pa.array(valid, mask=~present)
