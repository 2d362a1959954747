"""Writing a plan as YAML, for review in a pull request. The same plan always gives the same bytes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from lupa_dist.cleanup.plan_entries import DETAIL, Entry, in_numbered_order, shortened
from lupa_dist.cleanup.strategies import NEAR_COPIES, family
from lupa_dist.errors import ErrorAlmacen
from lupa_dist.io.local_files import check_target, write_whole
from lupa_dist.messages import Language, Text

FORMAT_VERSION = 2

_USUAL = {"idioma": "en", "clave": [], "proteger_datos_personales": True, "esquema_parcial": False, "opciones": {}}
_WIDTH = 100


class _OneLine:
    def __init__(self, value: Any) -> None:
        self.value = value


class _Dumper(yaml.SafeDumper):
    """Escapes what a reviewer could not see, and writes no aliases."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        if not isinstance(data, _OneLine):
            return super().represent_data(data)
        node: Any = super().represent_data(data.value)
        node.flow_style = True
        return node

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, style if value.isprintable() and "'" not in value else '"')

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        self.allow_unicode = text.isprintable()
        super().write_double_quoted(text, split)
        self.allow_unicode = True


def _dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def _laid_out(value: Any) -> Any:
    """On one line if it is short, and else an item a line, so that a changed item is a changed line."""
    if not isinstance(value, dict | list) or len(str(value)) <= _WIDTH:
        return _OneLine(value)
    if isinstance(value, list):
        return [_OneLine(item) for item in value]
    return {key: _laid_out(item) for key, item in value.items()}


def as_yaml(document: dict[str, Any]) -> str:
    """From `PlanLimpieza.a_json()`."""
    language, rows, columns = document["idioma"], document["acciones"], document["esquema"]
    settings = {
        key: _laid_out(value)
        for key, value in document.items()
        if key not in ("acciones", "esquema") and (key not in _USUAL or value != _USUAL[key])
    }
    entries = shortened(rows, language)
    parts = [_comment("encabezado", language), _dump({"version_plan": FORMAT_VERSION, **settings})]
    parts.append("\nacciones:\n" if entries else "\nacciones: []\n")
    for heading, is_on in (("activas", True), ("inactivas", False)):
        if section := [entry for entry in entries if entry["aplicar"] is is_on]:
            parts += ["\n", _comment(heading, language), *_section(section, language)]
    parts += ["\n", _comment("esquema", language), _dump({"esquema": [_OneLine(column) for column in columns]})]
    if in_numbered_order(entries) != entries:
        parts.append(_dump({"secuencia": _OneLine([entry["id_accion"] for entry in entries])}))
    return "".join(parts)


def _comment(key: str, language: Language) -> str:
    return "".join(f"# {line}\n" for line in Text(f"limpieza.archivo.{key}").render(language).splitlines())


def _section(entries: list[Entry], language: Language) -> Iterator[str]:
    """Each strategy is explained once, above the first group of alternatives that has it."""
    groups: dict[Any, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry[DETAIL]["grupo"], []).append(entry)
    explained: set[str] = set()
    for group in groups.values():
        if new := [kind for kind in dict.fromkeys(family(e["estrategia"]) for e in group) if kind not in explained]:
            yield "\n"
            yield from (f"# {kind}: {Text(f'limpieza.accion.{kind}').render(language)}\n" for kind in new)
            explained.update(new)
        yield from (_dump([_entry(entry)]) for entry in group)


def _entry(entry: Entry) -> Any:
    # Groups of approximate duplicates are read one by one before their action is switched on.
    if not entry["aplicar"] and entry["estrategia"] != NEAR_COPIES:
        return _OneLine(entry)
    return {key: _OneLine(value) if key == DETAIL else _laid_out(value) for key, value in entry.items()}


def save(document: dict[str, Any], path: Path, overwrite: bool) -> Path:
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise ErrorAlmacen(f"{path}: a plan is saved as YAML. End the name in .yaml.")
    return write_whole(check_target(path, overwrite), as_yaml(document).encode())
