"""The Arrow type of JSON values. Where records disagree, the values are kept as text, which holds them all."""

from __future__ import annotations

import json
from functools import reduce
from typing import Any

import pyarrow as pa

from lupa_dist.engine.limits import MAX_COLUMNS, MAX_DEPTH, check_columns, too_deep

_SCALARS = {type(None): pa.null(), bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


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
        check_columns(len(columns), name)
        return pa.struct([(key, type_of(inner, name, depth + 1)) for key, inner in columns.items()])
    if kinds == {list}:
        return pa.list_(type_of([inner for value in filter(None, values) for inner in value], name, depth + 1))
    if kinds == {int} and max(map(abs, filter(None, values)), default=0) >= 2**63:
        return pa.string()
    return reduce(joined, (_SCALARS.get(kind, pa.string()) for kind in kinds), pa.null())


def joined(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The type that holds both. Arrow's guess of a timestamp is undone, so that text stays as written."""
    if pa.types.is_null(left) or pa.types.is_null(right):
        left = right = right if pa.types.is_null(left) else left
    if pa.types.is_struct(left) and pa.types.is_struct(right):
        ours, theirs = ({field.name: field.type for field in kind} for kind in (left, right))
        names = list(ours | theirs)[: MAX_COLUMNS + 1]
        return pa.struct([(name, joined(ours.get(name, pa.null()), theirs.get(name, pa.null()))) for name in names])
    if pa.types.is_list(left) and pa.types.is_list(right):
        return pa.list_(joined(left.value_type, right.value_type))
    if {left, right} == {pa.int64(), pa.float64()}:
        return pa.float64()
    return left if left == right and not pa.types.is_timestamp(left) else pa.string()


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def to_array(values: list[Any], kind: pa.DataType, misfits: dict[int, str], rows: list[int], path: str) -> pa.Array:
    """The values in this type. What does not fit is null, and its row goes to `misfits` with its field's path."""
    if pa.types.is_string(kind):
        texts = [None if text is None else text.encode(errors="surrogatepass") for text in map(as_text, values)]
        return pa.array(texts, pa.binary()).view(kind)
    wanted = dict if pa.types.is_struct(kind) else list if pa.types.is_list(kind) else None
    values = [_fitted(value, kind, wanted, misfits, row, path) for value, row in zip(values, rows, strict=True)]
    if wanted is None:
        return pa.array(values, kind)
    nulls = pa.array([value is None for value in values], pa.bool_())
    if wanted is list:
        offsets = pa.array([0, *(len(value or ()) for value in values)], pa.int32()).to_numpy().cumsum()
        owners = [row for value, row in zip(values, rows, strict=True) for _ in value or ()]
        inner = to_array([x for value in values for x in value or ()], kind.value_type, misfits, owners, f"{path}[]")
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), inner, mask=nulls)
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
    found = type(value)
    if value is None or found is container or (found is bool and pa.types.is_boolean(kind)):
        return value
    if found in (int, float) and pa.types.is_floating(kind) and (found is float or abs(value) < 1e308):
        return float(value)
    if found in (int, float) and pa.types.is_integer(kind) and -(2**63) <= value < 2**63 and value % 1 == 0:
        return int(value)
    misfits[row] = path
    return None
