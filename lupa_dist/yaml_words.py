"""YAML in which the items of a list are the values of a column, so that NULL and NO are words."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import yaml

TAG = "tag:yaml.org,2002:"
_PLAIN = {
    f"{TAG}null": re.compile(r"~|null|"),
    f"{TAG}bool": re.compile(r"true|True|TRUE|false|False|FALSE"),
    f"{TAG}int": re.compile(r"-?(?:0|[1-9][0-9]*)"),
    f"{TAG}float": re.compile(r"-?(?:(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][-+][0-9]+)?|\.inf)"),
}


def keep_words(root: yaml.Node) -> None:
    """In rules, `no`, `NULL`, `007` and `08:30` stay text, and so does a key such as `true`, which names a column."""
    pending, seen = [root], set()
    while pending:
        if id(node := pending.pop()) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                key.tag = f"{TAG}str" if key.tag in _PLAIN and isinstance(key, yaml.ScalarNode) else key.tag
                pending.append(value)
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif node.tag in _PLAIN and not _PLAIN[node.tag].fullmatch(node.value):
            node.tag = f"{TAG}str"


class WordsLoader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value == "modelo":
                keep_words(value)
        return super().construct_mapping(node, deep)

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        for item in node.value if isinstance(node, yaml.SequenceNode) else ():
            is_word = item.tag == f"{TAG}bool" and item.value.lower() not in ("true", "false")
            if is_word or (item.tag == f"{TAG}null" and item.value):
                item.tag = f"{TAG}str"
        return super().construct_sequence(node, deep)


def exact_number(loader: yaml.SafeLoader, node: Any) -> float | Decimal:
    """A float, unless that would drop digits."""
    number = loader.construct_yaml_float(node)
    is_exact = "inf" in node.value or Decimal(repr(number)) == Decimal(node.value)
    return number if is_exact else Decimal(node.value)
