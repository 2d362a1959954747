import json

import pandas as pd
import pytest

from lupa_dist.jobs.payloads import body_for
from lupa_dist.jobs.result import LISTED, Catalogo
from lupa_dist.report.table_states import TOPICS, News, TableState

MARKUP = "<!channel> *a* [b](https://example.org) {{DATE(2026-01-01T00:00:00Z)}} & c"


def result(text, tables=1, topics=("nuevos",)):
    states = [TableState(f"t{n}", notes=tuple(News(f"t{n}", t, "error", text) for t in topics)) for n in range(tables)]
    meta = {"nombre": text, "idioma": "en", "enlace": "https://example.org/a|b>?c=1&d=2", "fallar_en": None}
    return Catalogo(pd.DataFrame(columns=LISTED), pd.DataFrame(), meta, [], states)


def test_slack_gets_a_tables_text_escaped_and_as_plain_text():
    body = body_for("slack", "", "")(result(MARKUP))
    _, heading, lines, footer = body["blocks"]
    assert "<!" not in json.dumps(body)
    assert heading["text"] == {"type": "mrkdwn", "text": "*1 new incident*"}
    assert (lines["text"]["type"], lines["text"]["text"][2:25]) == ("plain_text", "t0: &lt;!channel&gt; *a")
    assert footer["elements"][1]["text"] == "<https://example.org/a%7Cb%3E?c=1&amp;d=2|Open the dashboard>"


def test_teams_gets_it_in_runs_that_read_no_markdown():
    (attachment,) = body_for("teams", "", "")(result(MARKUP))["attachments"]
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {run["type"] for run in runs} == {"TextRun"}
    assert (runs[1]["text"], "[b](https" in runs[2]["text"], "{{" in runs[2]["text"]) == ("1 new incident", True, False)


@pytest.mark.parametrize("letter", ["&", "漢"])
def test_the_worst_night_fits_the_limits_of_both(letter):
    worst = result(letter * 5000, 300, TOPICS)
    header, *sections, _ = body_for("slack", "", "")(worst)["blocks"]
    assert len(header["text"]["text"]) <= 150
    assert len(sections) < 48
    assert max(len(each["text"]["text"]) for each in sections) <= 3000
    assert len(json.dumps(body_for("teams", "", "")(worst), ensure_ascii=False).encode()) < 28_000


@pytest.mark.parametrize(
    ("host", "path", "keys"),
    [
        ("hooks.slack.com", "/services/x", {"blocks"}),
        ("hooks.slack.com", "/triggers/x", {"tablas"}),
        ("a.webhook.office.com", "/x", {"attachments"}),
        ("a.environment.api.powerplatform.com", "/x", {"attachments", "tablas"}),
        ("example.org", "", {"tablas"}),
    ],
)
def test_the_address_chooses_the_format(host, path, keys):
    assert body_for(None, host, path)(result("x")).keys() & {"blocks", "attachments", "tablas"} == keys
