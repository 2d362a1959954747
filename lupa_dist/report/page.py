"""Rendering a page."""

from __future__ import annotations

import base64
import datetime
import hashlib
import html
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from lupa_dist.errors import ErrorOpcion
from lupa_dist.messages import Language
from lupa_dist.quality.evaluation import Evaluacion, Medicion, suppressed
from lupa_dist.report.blocks import Builder
from lupa_dist.report.options import ReportOptions
from lupa_dist.report.words import Words
from lupa_dist.results.shown import Shown
from lupa_dist.results.titles import masks_in
from lupa_dist.version import __version__

_TEMPLATES = Path(__file__).parent / "templates"
_NOTEBOOK_BYTES = 5 << 20


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_TEMPLATES)
    return jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )


def _meta(result: Any) -> Mapping[str, Any]:
    meta = None if isinstance(result, pd.DataFrame) else getattr(result, "meta", None)
    return meta if isinstance(meta, Mapping) else {}


def render(results: Sequence[Any], options: ReportOptions) -> str:
    for result in results:
        if not isinstance(result, Shown | pd.DataFrame):
            raise ErrorOpcion(
                f"Cannot report a {type(result).__name__}. Give a result of lupa_dist, such as a profile."
            )
    for evaluation in [result for result in results if isinstance(result, Evaluacion)]:
        results = [suppressed(each, evaluation) if isinstance(each, Medicion) else each for each in results]
    meta = _meta(results[0])
    language: Language = options.idioma or meta.get("idioma") or "en"
    words = Words(language)
    builder = Builder(options, words)
    script = (_TEMPLATES / "report.js").read_text("utf-8")
    moment = options.fecha or datetime.datetime.now(datetime.UTC)
    page = (
        _environment()
        .get_template("page.html")
        .render(
            w=words,
            title=options.titulo or meta.get("nombre") or words.say("titulo"),
            groups=[list(builder.blocks("resultado", result)) for result in results],
            moment=f"{moment:%Y-%m-%d %H:%M %Z}".strip(),
            version=__version__,
            style=Markup((_TEMPLATES / "report.css").read_text("utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    return masks_in(page, language)


def embedded(result: Any) -> str:
    """The report in a sandboxed frame, whose style cannot reach the notebook around it."""
    page = html.escape(render([result], ReportOptions(max_filas=30)))
    if len(page) > _NOTEBOOK_BYTES:
        advice = Words(_meta(result).get("idioma") or "en").say("muy_grande")
        return f"<pre>{html.escape(repr(result))}\n{html.escape(advice)}</pre>"
    return (
        f'<iframe title="{html.escape(repr(result))}" sandbox="allow-scripts" srcdoc="{page}" '
        'style="width:100%;height:640px;border:1px solid #8884;border-radius:8px;resize:vertical"></iframe>'
    )
