"""The Arrow type of JSON values. Where records disagree, the values are kept as text, which holds them all."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.engine.limits import MAX_COLUMNS, MAX_DEPTH, check_columns, too_deep

NUMBERS = pa.large_string()
"""Stands for text that holds JSON's own numbers: those that no double holds, or fractions among other values."""
LONG_INTEGERS = pa.decimal128(19, 0)
"""Stands for 64-bit integers that no double holds."""

MAP_KEYS = 1000
"""An object in a record that has more keys than this, in all records together, is a map."""

_LONG_NUMBER = r"[\d.]{16}|\d[eE][-+]?\d{3}"
"""A double holds any number in which this is not found."""

_EXACT_IN_DOUBLE = 2**53
_WIDER = (pa.float64(), LONG_INTEGERS)


class Fraction(float):
    """A number with a point or an exponent, which keeps its spelling."""

    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def is_rounded(self) -> bool:
        return bool(re.search(_LONG_NUMBER, self.text)) and Decimal(self.text) != Decimal(repr(self))


_SCALARS = {type(None): pa.null(), bool: pa.bool_(), float: pa.float64(), str: pa.string()}


def leaves(kind: pa.DataType) -> Iterator[pa.DataType]:
    for i in range(kind.num_fields):
        yield from leaves(kind.field(i).type)
    if not pa.types.is_nested(kind):
        yield kind


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, with_leaves(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, with_leaves(kind.item_type, change))
    return pa.list_(with_leaves(kind.value_type, change)) if pa.types.is_list(kind) else change(kind)


def stored_type(kind: pa.DataType) -> pa.DataType:
    """The type in which values of a surveyed type are delivered."""
    return with_leaves(kind, lambda leaf: {NUMBERS: pa.string(), LONG_INTEGERS: pa.int64()}.get(leaf, leaf))


def spelled_type(kind: pa.DataType) -> pa.DataType:
    """The type with text for its numbers."""
    return with_leaves(kind, lambda leaf: pa.string() if leaf in (pa.int64(), pa.float64()) else leaf)


def exact_type(kind: pa.DataType, spelled: pa.Array) -> pa.DataType:
    """The type that Arrow inferred, changed where it would lose digits of these values of its `spelled_type`."""
    if pa.types.is_struct(kind):
        pairs = zip(kind, spelled.flatten(), strict=True)
        return pa.struct([(field.name, exact_type(field.type, child)) for field, child in pairs])
    if pa.types.is_list(kind):
        return pa.list_(exact_type(kind.value_type, spelled.flatten()))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, exact_type(kind.item_type, spelled.items))
    if kind not in (pa.int64(), pa.float64()):
        return kind
    long = spelled.filter(pc.match_substring_regex(spelled, _LONG_NUMBER))
    doubles = long.cast(pa.float64())
    is_whole = pc.match_substring_regex(long, r"^-?\d+$")
    if pc.any(pc.and_(is_whole, pc.greater_equal(pc.abs(doubles), float(_EXACT_IN_DOUBLE)))).as_py():
        return LONG_INTEGERS if kind == pa.int64() else NUMBERS
    return kind if _digits(long).equals(_digits(doubles.cast(pa.string()))) else NUMBERS


def _digits(numbers: pa.Array) -> pa.Array:
    """The significant ones."""
    mantissas = pc.list_element(pc.split_pattern(pc.ascii_lower(numbers), "e"), 0)
    return pc.ascii_trim(pc.replace_substring(mantissas, ".", ""), "-0")


def type_of(values: list[Any], name: str, depth: int = 0) -> pa.DataType:
    """The type that holds all these values. `name` is the file's, for errors."""
    if depth > MAX_DEPTH + 1:
        raise too_deep(name)
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict}:
        columns: dict[str, list[Any]] = {}
        for value in filter(None, values):
            for key, inner in value.items():
                columns.setdefault(key, []).append(inner)
        if depth and len(columns) > MAP_KEYS:
            return pa.map_(pa.string(), type_of([*chain.from_iterable(columns.values())], name, depth + 1))
        check_columns(len(columns), name)
        return pa.struct([(key, type_of(inner, name, depth + 1)) for key, inner in columns.items()])
    if kinds == {list}:
        return pa.list_(type_of([inner for value in filter(None, values) for inner in value], name, depth + 1))
    found = [_SCALARS.get(kind, pa.string()) for kind in kinds - {int, Fraction}]
    if int in kinds:
        greatest = max(value if value >= 0 else -1 - value for value in values if type(value) is int)
        found.append(pa.int64() if greatest < _EXACT_IN_DOUBLE else LONG_INTEGERS if greatest < 2**63 else NUMBERS)
    if Fraction in kinds:
        found.append(exact_type(pa.float64(), pa.array([value.text for value in values if type(value) is Fraction])))
    return reduce(joined, found, pa.null())


def joined(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The type that holds both. Arrow's guess of a timestamp is undone, so that text stays as written."""
    if pa.types.is_null(left) or pa.types.is_null(right):
        left = right = right if pa.types.is_null(left) else left
    if pa.types.is_struct(left) and pa.types.is_struct(right):
        left = right = joined_records(left, right)
        if len(left) <= MAP_KEYS:
            return left
    if all(pa.types.is_struct(kind) or pa.types.is_map(kind) for kind in (left, right)):
        return pa.map_(pa.string(), reduce(joined, dict.fromkeys([*_items(left), *_items(right)]), pa.null()))
    if pa.types.is_list(left) and pa.types.is_list(right):
        return pa.list_(joined(left.value_type, right.value_type))
    if pa.int64() in (left, right) and (other := right if left == pa.int64() else left) in _WIDER:
        return other
    if left == right and not pa.types.is_timestamp(left):
        return left
    return NUMBERS if {left, right} & {NUMBERS, pa.float64()} else pa.string()


def joined_records(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The struct with the fields of both, which is never a map."""
    ours, theirs = ({field.name: field.type for field in kind} for kind in (left, right))
    names = list(ours | theirs)[: MAX_COLUMNS + 1]
    return pa.struct([(name, joined(ours.get(name, pa.null()), theirs.get(name, pa.null()))) for name in names])


def _items(kind: pa.DataType) -> list[pa.DataType]:
    return [kind.item_type] if pa.types.is_map(kind) else [field.type for field in kind]


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return value.text if isinstance(value, Fraction) else json.dumps(value, ensure_ascii=False)


def to_array(values: list[Any], kind: pa.DataType, misfits: dict[int, str], rows: list[int], path: str) -> pa.Array:
    """The values in this type. What does not fit is null, and its row goes to `misfits` with its field's path."""
    if pa.types.is_string(kind):
        texts = [None if text is None else text.encode(errors="surrogatepass") for text in map(as_text, values)]
        return pa.array(texts, pa.binary()).view(kind)
    wanted = list if pa.types.is_list(kind) else dict if pa.types.is_nested(kind) else None
    values = [_fitted(value, kind, wanted, misfits, row, path) for value, row in zip(values, rows, strict=True)]
    if wanted is None:
        return pa.array(values, kind)
    nulls = pa.array([value is None for value in values], pa.bool_())
    if not pa.types.is_struct(kind):
        offsets = pa.array([0, *(len(value or ()) for value in values)], pa.int32()).to_numpy().cumsum()
        owners = [row for value, row in zip(values, rows, strict=True) for _ in value or ()]
        elements = [x for value in values for x in value or ()]
        if wanted is list:
            inner = to_array(elements, kind.value_type, misfits, owners, f"{path}[]")
            return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), inner, mask=nulls)
        keys = to_array(elements, kind.key_type, misfits, owners, path)
        items = to_array(
            [x for value in values if value for x in value.values()], kind.item_type, misfits, owners, path
        )
        # A null offset makes a null map; the last offset closes the last map.
        return pa.MapArray.from_arrays(pa.array(offsets, pa.int32(), mask=np.append(nulls, False)), keys, items)
    prefix, names = f"{path}." if path else "", {field.name for field in kind}
    for value, row in zip(values, rows, strict=True):
        if value and not names.issuperset(value):
            misfits[row] = prefix + min(set(value) - names)
    children = [
        to_array(
            [value.get(field.name) if value else None for value in values],
            field.type,
            misfits,
            rows,
            prefix + field.name,
        )
        for field in kind
    ]
    if not children:
        return pa.array([None if value is None else {} for value in values], kind)
    return pa.StructArray.from_arrays(children, fields=list(kind), mask=nulls)


def _fitted(value: Any, kind: pa.DataType, container: type | None, misfits: dict[int, str], row: int, path: str) -> Any:
    found = float if isinstance(value, Fraction) and not value.is_rounded else type(value)
    if value is None or found is container or (found is bool and pa.types.is_boolean(kind)):
        return value
    if found in (int, float) and pa.types.is_floating(kind) and (found is float or abs(value) <= _EXACT_IN_DOUBLE):
        return float(value)
    if found in (int, float) and pa.types.is_integer(kind) and -(2**63) <= value < 2**63 and value % 1 == 0:
        return int(value)
    misfits[row] = path
    return None
