"""The body of the webhook for each kind of receiver. What comes from a table stays text in all of them."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from lupa_dist.jobs.result import LISTED, Catalogo
from lupa_dist.messages import Text
from lupa_dist.report.table_states import News
from lupa_dist.results.tables import plain

Json = dict[str, Any]

# Slack takes 3,000 characters in a section and 150 in a header, and Teams 28 KB in all.
_LINES, _LINE_BYTES = 5, 360
_SLACK_SECTION, _SLACK_HEADER = 3000, 150
_MARKS = {"error": "🔴", "sospechoso": "🟠", "ok": "🟢"}
_COLOURS = {"FAILED": "Attention", "ALERT": "Attention", "WARNING": "Warning", "SUCCESS": "Good"}


def sections(result: Catalogo, most: int) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each heading with up to `most` lines, of a severity and a text, and then one that counts the rest."""
    states, language = result.states(), result.meta["idioma"]
    for topic, news in states.topics().items():
        lines = [(each.severity, _line(each)) for each in news[:most]]
        rest = [("", Text("catalogo.y_mas", n=len(news) - most).render(language))] if len(news) > most else []
        yield states.heading(topic), lines + rest


def _line(news: News) -> str:
    """An incident ends in its id, by which it can be accepted."""
    name = f" [{news.incident['id_incidente']}]" if news.incident else ""
    return " ".join(f"{news.table}: {news.text}{name}".split())


def _chat_sections(result: Catalogo) -> Iterator[tuple[str, list[str]]]:
    for heading, lines in sections(result, _LINES):
        yield heading, [f"{_MARKS.get(severity, '')} {_cut(text, _LINE_BYTES)}".strip() for severity, text in lines]
    if result.errores:
        heading = Text("reporte.vigilancia.fallo").render(result.meta["idioma"])
        yield heading, [_cut(error, _LINE_BYTES) for error in result.errores[:_LINES]]


def _cut(text: str, size: int) -> str:
    encoded = text.encode(errors="replace")
    return encoded.decode() if len(encoded) <= size else encoded[: size - 3].decode(errors="ignore") + "…"


def _link(result: Catalogo) -> str | None:
    link = result.meta["enlace"] or ""
    return quote(link, safe="%/:?#[]@!$&'()*+,;=") if link.startswith(("https://", "http://")) else None


def json_body(result: Catalogo) -> Json:
    body = {"text": f"{result.titulo}. {result.resumen()}", "estado": result.estado, "exito": result.exito}
    body |= {"aprobado": result.aprobado, "incidentes": result.incidentes, "estados": result.estados, **result.meta}
    return dict(plain(body | {"errores": result.errores, "tablas": result.tablas[LISTED]}))


def slack_body(result: Catalogo) -> Json:
    def text(content: str, size: int = _SLACK_SECTION) -> Json:
        escaped = html.escape(content, quote=False)
        return {
            "type": "plain_text",
            "text": escaped if len(escaped) <= size else escaped[: size - 1] + "…",
            "emoji": False,
        }

    title = f"{result.estado}: {result.meta['nombre']}"
    blocks: list[Json] = [{"type": "header", "text": text(title, _SLACK_HEADER)}]
    for heading, lines in _chat_sections(result):
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"*{heading}*"}})
        blocks.append({"type": "section", "text": text("\n".join(lines))})
    footer = [text(result.resumen())]
    if link := _link(result):
        label = Text("catalogo.abrir").render(result.meta["idioma"])
        footer.append({"type": "mrkdwn", "text": f"<{html.escape(link, quote=False)}|{label}>"})
    return {"text": text(result.titulo)["text"], "blocks": [*blocks, {"type": "context", "elements": footer}]}


def teams_body(result: Catalogo) -> Json:
    """An Adaptive Card. A `TextRun` reads no Markdown, but it does read `{{DATE()}}`."""

    def text(content: str, spacing: str = "Small", **style: Any) -> Json:
        run = {"type": "TextRun", "text": content.replace("{{", "{\u200b{"), **style}
        return {"type": "RichTextBlock", "spacing": spacing, "inlines": [run]}

    title = _cut(f"{result.estado}: {result.meta['nombre']}", _LINE_BYTES)
    body = [text(title, size="Large", weight="Bolder", color=_COLOURS[result.estado])]
    for heading, lines in _chat_sections(result):
        body += [text(heading, "Medium", weight="Bolder"), *map(text, lines)]
    card: Json = {"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard"}
    card |= {"version": "1.2", "msteams": {"width": "Full"}}
    card["body"] = [*body, text(result.resumen(), "Medium", isSubtle=True)]
    if link := _link(result):
        label = Text("catalogo.abrir").render(result.meta["idioma"])
        card["actions"] = [{"type": "Action.OpenUrl", "title": label, "url": link}]
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _flow_body(result: Catalogo) -> Json:
    """A Power Automate flow may post the card to Teams, or read the keys."""
    return json_body(result) | teams_body(result)


_FORMATS = {"json": json_body, "slack": slack_body, "teams": teams_body}
_DOMAINS = {
    "hooks.slack.com/services": slack_body,
    "webhook.office.com/": teams_body,
    "logic.azure.com/": _flow_body,
    "api.powerplatform.com/": _flow_body,
}


def body_for(asked: str | None, host: str, path: str) -> Callable[[Catalogo], Json]:
    """The format that was asked for, or else the one that the address calls for."""
    if asked:
        return _FORMATS[asked]
    for place, body in _DOMAINS.items():
        domain, _, start = place.partition("/")
        if f".{host}".endswith(f".{domain}") and path.lstrip("/").startswith(start):
            return body
    return json_body
