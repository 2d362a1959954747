"""Write the pages of docs/ that come from the code. A test fails when they are out of date."""

from __future__ import annotations

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import lupa_dist as ld
from lupa_dist.engine.options import RunOptions
from lupa_dist.findings.registry import all_diagnostics
from lupa_dist.io.options import ReadOptions
from lupa_dist.messages import catalogue
from lupa_dist.profile.options import ProfileOptions
from lupa_dist.store.options import StoreOptions

DOCS = Path(__file__).parents[1] / "docs"
NOTE = "<!-- Written by scripts/generate_docs.py. Change the code, not this page. -->"
TASKS = {
    "Profile a table": "profile report rows groups analysis saved_analyses example",
    "Check rules": "verificar separar_filas quality_files",
    "Watch loads": "monitor",
    "Clean a copy": "cleanup",
    "Find duplicates": "duplicates",
    "Explore structure": "keys structure variables column signals",
    "Keep and compare runs": "stored_profiles history comparisons",
    "Profile many tables or a database": "collection collection_relations databases",
    "Measure and score quality": "quality quality_model",
    "Validate identifiers": "validators",
    "Diagnose problems": "doctor errors",
}
"""Under each heading of the API page: modules of `lupa_dist.api`, or single functions out of one."""


def cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def catalogue_page() -> Iterator[str]:
    yield "# Findings catalogue\n"
    yield "Every finding type, with its rule. [Findings](findings.md) has the methods.\n"
    yield "| `tipo_hallazgo` | Runs on | Rule | What to do |\n|---|---|---|---|"
    for diagnostic in all_diagnostics():
        advice = catalogue().get(f"{diagnostic.types[0]}.sugerencia", {}).get("en", "")
        names = "<br>".join(f"`{name}`" for name in diagnostic.types)
        rule = (inspect.getdoc(diagnostic.run) or "").split("\n\n")[0]
        level = "each column" if diagnostic.applies else "the table"
        yield f"| {names} | {level} | {cell(rule)} | {cell(re.sub(r'[{][^}]*[}]', '…', advice))} |"


def options_page() -> Iterator[str]:
    yield "# Options of `perfilar`\n"
    yield "Each is a keyword in Python, a key of the `--conf` file, and a flag (`max_patrones` is `--max-patrones`)."
    yield "In a flag, write a list with commas and a mapping as YAML. Every function that takes `datos` also takes"
    yield "the options for running and reading.\n"
    groups = {"Profiling": ProfileOptions, "Running": RunOptions, "Reading": ReadOptions, "Storing": StoreOptions}
    for title, group in groups.items():
        yield f"## {title}\n\n| Option | Default | Meaning |\n|---|---|---|"
        for name, field in group.model_fields.items():
            default = field.get_default(call_default_factory=True)
            yield f"| `{name}` | {'' if default in (None, (), {}) else f'`{default!r}`'} | {cell(field.description)} |"
        yield ""


def signature(name: str, function: object) -> str:
    """With the types as the source writes them, and a parameter on each line if they do not fit on one."""
    declared = inspect.signature(function)
    written = [re.sub(r""": (['"])(.*?)\1(?= =|$)""", r": \2", str(each)) for each in declared.parameters.values()]
    keywords = [each.kind is each.KEYWORD_ONLY for each in declared.parameters.values()]
    if any(keywords) and not any(each.kind is each.VAR_POSITIONAL for each in declared.parameters.values()):
        written.insert(keywords.index(True), "*")
    returned = "" if declared.return_annotation is declared.empty else f" -> {declared.return_annotation}"
    line = f"{name}({', '.join(each for each in written if each != 'self')}){returned}"
    return line if len(line) <= 110 else f"{name}(\n" + "".join(f"    {each},\n" for each in written) + f"){returned}"


def api_page() -> Iterator[str]:
    yield "# API reference\n\nEverything that `import lupa_dist as ld` offers, by task. Other modules are internal."
    yield "`datos` is a Spark, Dask, pandas or Polars frame, an Arrow table, a path, a URL or a Spark table name, and"
    yield "`**opciones` are those of [Options](options.md). The [glossary](glossary.md) translates the names.\n"
    exported = {module: names.split() for module, names in ld._EXPORTS.items()}
    exported["errors"] = [name for name in ld.__all__ if name.startswith(("Error", "Aviso"))]
    single = [word for words in TASKS.values() for word in words.split() if word not in exported]
    exported = {module: [name for name in names if name not in single] for module, names in exported.items()}
    exported |= {name: [name] for name in single}
    assert sorted(exported) == sorted(" ".join(TASKS.values()).split()), "give each public module a task"
    tasks = {
        title: [name for module in modules.split() for name in in_source_order(exported[module])]
        for title, modules in TASKS.items()
    }
    yield "| Task | Functions |\n|---|---|"
    for title, names in tasks.items():
        links = ", ".join(f"[`{name}`](#{name})" for name in names if inspect.isfunction(getattr(ld, name)))
        yield f"| [{title}](#{title.lower().replace(' ', '-')}) | {links} |"
    for title, names in tasks.items():
        yield f"\n## {title}\n"
        for name in names:
            yield from entry(name, getattr(ld, name))


def in_source_order(names: list[str]) -> list[str]:
    """Functions come before the classes of their results."""
    return sorted(
        names,
        key=lambda name: getattr(getattr(inspect.unwrap(getattr(ld, name)), "__code__", None), "co_firstlineno", 10**6),
    )


def entry(name: str, value: object) -> Iterator[str]:
    yield f"### `{name}`\n"
    if not callable(value):
        yield f"`{value!r}`\n"
        return
    if inspect.isfunction(value):
        yield f"```text\n{signature(name, value)}\n```\n"
    yield from described(value)
    if dataclasses.is_dataclass(value):
        parts = [f"`{each.name}: {each.type}`" for each in dataclasses.fields(value) if not each.name.startswith("_")]
        yield f"Parts: {', '.join(parts)}.\n"
    for method, function in dict(vars(value)).items() if inspect.isclass(value) else ():
        function = getattr(function, "__func__", function)
        if inspect.isfunction(function) and function.__doc__ and not method.startswith("_"):
            summary = inspect.getdoc(function).split("\n\n")[0]
            yield f"- `{' '.join(signature(method, function).split())}`: {cell(summary)}\n"


def described(value: object) -> Iterator[str]:
    prose, *sections = re.split(
        r"\n\n(?=Args:|Returns:|Examples?:|Attributes:|Raises:|>>>)", inspect.getdoc(value) or ""
    )
    yield f"{prose}\n"
    if sections:
        yield "```text\n" + "\n\n".join(sections) + "\n```\n"


def pages() -> dict[Path, str]:
    makers = {"catalogue.md": catalogue_page, "options.md": options_page, "api.md": api_page}
    return {DOCS / name: "\n".join([NOTE, *make()]).rstrip() + "\n" for name, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
