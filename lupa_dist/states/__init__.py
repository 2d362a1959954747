"""Mergeable summaries of rows, each bounded in size. `codec` stores them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

K = TypeVar("K")


def merge_by_key(left: Mapping[K, Any], right: Mapping[K, Any]) -> dict[K, Any]:
    """Merge the states, or add the counts, that two mappings have under the same key."""
    merged = dict(left)
    for key, value in right.items():
        if key not in merged:
            merged[key] = value
        else:
            merged[key] = merged[key].merge(value) if hasattr(value, "merge") else merged[key] + value
    return merged
