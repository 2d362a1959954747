"""What commands share: flags made from option groups, the configuration file, and output."""

from __future__ import annotations

import json
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import click
import yaml
from pydantic.fields import FieldInfo

from lupa_dist.errors import ErrorOpcion
from lupa_dist.options import Options
from lupa_dist.yaml_words import WordsLoader

F = TypeVar("F", bound=Callable[..., Any])

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of the summary.")
everything_flag = click.option(
    "--todo", "everything", is_flag=True, help="Print everything that the summary only counts, and cut no text."
)
html_flag = click.option(
    "--html",
    metavar="FILE",
    callback=lambda _context, _option, file: file and _html_target(file),
    help="Also write the report to this file.",
)
conf_flag = click.option(
    "--conf", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A YAML file of options. Flags win."
)


def option_flags(*groups: type[Options], skip: tuple[str, ...] = ()) -> Callable[[F], F]:
    """A flag for each field of the groups: `max_filas` is `--max-filas`. A flag not given arrives as None.

    A list is written with commas, or as YAML (`[a, "b,c"]`), and a mapping as YAML.
    """
    fields = {name: field for group in groups for name, field in group.model_fields.items() if name not in skip}

    def decorate(command: F) -> F:
        for name, field in reversed(fields.items()):
            command = _flag(name, field)(command)
        return command

    return decorate


def _alternatives(annotation: Any) -> Iterator[Any]:
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        for member in typing.get_args(annotation):
            yield from _alternatives(member)
    elif origin is typing.Annotated:
        yield from _alternatives(typing.get_args(annotation)[0])
    elif annotation is not type(None):
        yield annotation


def _flag(name: str, field: FieldInfo) -> Callable[[F], F]:
    flag = name.replace("_", "-")
    members = list(_alternatives(field.annotation))
    kinds = {typing.get_origin(member) or member for member in members}
    summary = " ".join((field.description or "").replace("`", "").split())
    shared: dict[str, Any] = {"default": None, "help": summary}
    if kinds == {bool}:
        return click.option(f"--{flag}/--no-{flag}", name, **shared)
    metavar = "|".join(map(str, typing.get_args(members[0]))) if kinds == {Literal} else "VALUE"
    is_list = bool(kinds & {tuple, list, dict})
    return click.option(
        f"--{flag}",
        name,
        metavar=f"[{metavar}]" if "|" in metavar else metavar,
        multiple=is_list,
        **shared,
        callback=lambda _context, _option, given: _values(flag, given if is_list or given is None else [given], kinds),
    )


def _values(flag: str, texts: Sequence[str] | None, kinds: set[Any]) -> Any:
    """A list or a mapping that is given twice is joined, so that no column is silently dropped from it."""
    values = [_value(flag, text, kinds) for text in texts or ()]
    if len(values) < 2 or not all(isinstance(value, list | dict) for value in values):
        return values[-1] if values else None
    if all(isinstance(value, list) for value in values):
        return [item for value in values for item in value]
    return {key: value[key] if isinstance(value, dict) else None for value in values for key in value}


def _value(flag: str, text: str, kinds: set[Any]) -> Any:
    if kinds & {bool, Any} and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kinds & {tuple, list, dict} and text.lstrip().startswith(("[", "{")):
        return _yaml(text, f"--{flag}")
    if kinds & {tuple, list, dict}:
        return [item.strip() for item in text.split(",") if item.strip()]
    return float("inf") if text == "inf" and int in kinds else text


def _yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, WordsLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else "save it as UTF-8"
        raise ErrorOpcion(f"{where} is not valid YAML: {problem}.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """A file of keys and values."""
    content = _yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict | None):
        raise ErrorOpcion(f"{path} must hold keys and values, such as `exactitud: exacta`.")
    return content or {}


def settings(conf: Path | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the file, under those of the flags that were given."""
    saved = {str(key).lower().replace("-", "_"): value for key, value in (read_yaml(conf) if conf else {}).items()}
    return {key: value for source in (saved, flags) for key, value in source.items() if value is not None}


def _html_target(file: str) -> Path:
    """Checked before the work. A report replaces an earlier one, and nothing else."""
    from lupa_dist.io.local_files import check_target

    return check_target(file, overwrite=file.lower().endswith((".html", ".htm")))


def write_html(result: Any, file: Path | None) -> None:
    if file:
        from lupa_dist.api.report import reportar

        reportar(result, archivo=file, sobrescribir=True)


def print_json(result: Any) -> None:
    from lupa_dist.results.tables import plain

    click.echo(json.dumps(plain(result), ensure_ascii=False, allow_nan=False).encode())
