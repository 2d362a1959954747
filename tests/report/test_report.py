"""The HTML report, in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.jobs.catalogue import ejecutar_catalogo
from lupa_dist.results.causes import summarise
from tests.jobs import loads
from tests.support import unavailable

MARKUP = '"><img src=x onerror="console.error(1)"></script><b id="injected">'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or os.environ.get("LUPA_CHROMIUM")
    if not chromium:
        unavailable("the report's tests need chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # The tests open files alone, so the browser's own calls home get no name resolved.
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        quiet += ["--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def opened(browser):
    """Opens a file. Afterwards there must have been no console message, and no request but for the file."""
    trouble, contexts = [], []

    def open_file(path, **settings):
        contexts.append(browser.new_context(offline=True, **settings))
        page = contexts[-1].new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def profile():
    return ld.perfilar(ld.datos_ejemplo(), nombre="pedidos")


def shown(page, selector):
    return page.locator(f"{selector}:visible").all_inner_texts()


def profile_id(profile, kind):
    return profile.hallazgos.set_index("tipo_hallazgo")["id_hallazgo"][kind]


def test_it_opens_with_the_findings_and_can_be_filtered_by_keyboard(opened, profile, tmp_path):
    page = opened(ld.reportar(profile, archivo=tmp_path / "r.html"))
    severities = profile.hallazgos["severidad"].tolist()
    assert shown(page, "h2")[1:4] == ["Findings", "Not checked", "Columns"]
    assert shown(page, ".priorities b") == [cause.title("en") for cause in summarise(profile).causes[:5]]
    assert (len(shown(page, ".sheet tbody tr")), shown(page, "pre")) == (11, [])
    assert len(shown(page, ".finding")) == len(severities) - severities.count("ok")
    page.locator("#search").focus()
    page.keyboard.type("TRAILING spa")
    assert (shown(page, ".finding h4"), shown(page, ".card h3")) == (["ciudad"], ["ciudad"])
    page.locator("#search").fill("posible_identificador")
    assert shown(page, ".finding.ok h4")
    page.locator("#search").fill("")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert len(shown(page, ".finding")) == len(shown(page, ".finding.error")) == severities.count("error")


def test_the_first_page_of_thirty_columns_fits_a_sheet(opened, tmp_path):
    table = ld.datos_ejemplo()
    table = table.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 19))).add_prefix("x"))
    # A4 less its margins, at 96 pixels an inch.
    page = opened(ld.reportar(ld.perfilar(table), archivo=tmp_path / "r.html"), viewport={"width": 703, "height": 1032})
    page.emulate_media(media="print")
    assert len(shown(page, ".priorities li")) == 5
    assert page.evaluate("document.querySelector('.overview').getBoundingClientRect().bottom") <= 1032


def test_an_example_row_marks_the_offending_cell_on_its_line(opened, tmp_path):
    (tmp_path / "t.csv").write_text("id,canal\n" + "".join(f"{i},{'web ' if i == 7 else 'web'}\n" for i in range(20)))
    page = opened(ld.reportar(ld.perfilar(tmp_path / "t.csv"), archivo=tmp_path / "r.html"))
    assert shown(page, ".examples :is(th, td)") == ["Line", "canal", "id", "9", "web␣", "7"]
    assert shown(page, ".examples mark") == ["web␣"]


def test_the_line_of_code_of_each_finding_runs(opened, profile, tmp_path):
    page = opened(ld.reportar(profile, archivo=tmp_path / "r.html"))
    looks, remedies = (page.locator(each).all_text_contents() for each in ("pre code:first-child", "pre br + code"))
    assert len(looks) == profile.hallazgos["explicado_por"].isna().sum()
    names = {"ld": ld, "perfil": profile, "datos": ld.datos_ejemplo()}
    for line in looks:
        assert len(eval(line, names)) > 0, line
    (trimming,) = [line for line in remedies if profile_id(profile, "espacios_sobrantes") in line]
    exec(trimming, names)
    assert names["limpios"]["ciudad"].equals(names["limpios"]["ciudad"].str.strip())
    for line in remedies:
        exec(line, names)
        assert not names["limpios"].equals(names["datos"]), line


def test_it_reads_without_scripts_on_a_phone_in_the_dark_and_in_print(opened, profile, tmp_path):
    path = ld.reportar(profile, archivo=tmp_path / "r.html", idioma="es")
    page = opened(path, java_script_enabled=False)
    assert (len(shown(page, ".card")), shown(page, "#filter"), shown(page, "h2")[1]) == (11, [], "Hallazgos")
    page = opened(path, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 28)"
    page.emulate_media(media="print")
    assert (page.evaluate("getComputedStyle(document.body).color"), shown(page, "nav")) == ("rgb(26, 34, 48)", [])


def test_markup_stays_text_in_names_values_titles_and_charts(opened, tmp_path):
    x = np.arange(60.0)
    table = pa.table({MARKUP: [MARKUP, MARKUP + " ", "z"] * 20, MARKUP + "x": x, MARKUP + "y": x**2})
    history = pd.DataFrame({"fecha": ["2026-01-01", "2026-01-02"], "perfil": MARKUP, "resultado": [0.5, 1.0]})
    page = opened(ld.reportar(ld.perfilar(table), history, archivo=tmp_path / "r.html", titulo=MARKUP))
    assert page.locator("#injected, img").count() == 0
    assert page.title() == shown(page, ".card h3")[0] == shown(page, "figure h3")[0] == MARKUP
    assert shown(page, ".heat tbody th")[0].startswith(MARKUP[:20])


def test_estimates_are_marked_with_their_bounds(opened, tmp_path):
    profile = ld.perfilar(
        pa.table({"x": np.arange(3000) % 1000}), max_valores_exactos=100, muestra=99, diagnosticos=False
    )
    row = profile.metricas.set_index("metrica").loc["n_distintos"]
    first = shown(opened(ld.reportar(profile, archivo=tmp_path / "r.html")), ".figures dd")[0]
    assert first == f"≈ {row.valor:,.0f}\nestimated {row.limite_inferior:,.0f} to {row.limite_superior:,.0f}"


def test_in_a_notebook_it_leaves_the_page_around_it_alone(opened, profile, tmp_path):
    (tmp_path / "n.html").write_text(f'<meta charset="utf-8"><h1>Notebook</h1>{profile._repr_html_()}', "utf-8")
    page = opened(tmp_path / "n.html")
    assert page.evaluate("[document.styleSheets.length, getComputedStyle(document.body).margin]") == [0, "8px"]
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Columns").click()
    assert frame.locator("h1").inner_text() == "pedidos"


def test_a_profile_made_without_protection_is_masked_unless_that_is_turned_off_again():
    frame = pd.DataFrame(
        {"correo": [f"secreto{i % 7}@example.org " for i in range(30)], "dni": range(98765400, 98765430)}
    )
    profile = ld.perfilar(frame, proteger_datos_personales=False, clave="dni", donde="dni <> 98765401")
    page = ld.reportar(profile).read_text("utf-8")
    assert not any(marker in page for marker in ("secreto", "987654", "98,765,4"))
    assert "secreto" in ld.reportar(profile, proteger_datos_personales=False).read_text("utf-8")


def test_empty_and_wide_tables(opened, tmp_path):
    empty = ld.reportar(ld.perfilar(ld.datos_ejemplo().head(0)), archivo=tmp_path / "empty.html")
    assert "no rows" in shown(opened(empty), ".verdict")[0]
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 500))).add_prefix("c")
    assert ld.reportar(ld.perfilar(wide)).stat().st_size < 10_000_000


def test_files_are_replaced_only_on_request(profile, tmp_path, capsys):
    data = tmp_path / "pedidos.csv"
    ld.datos_ejemplo().to_csv(data, index=False)
    before = data.read_bytes()
    with pytest.raises(ld.ErrorAlmacen, match="sobrescribir"):
        ld.reportar(profile, archivo=data)
    assert run(["perfilar", str(data), "--html", str(data)]) == 2
    assert data.read_bytes() == before
    assert run(["perfilar", str(data), "--html", str(tmp_path / "r.html")]) == 0
    assert "Leading or trailing spaces" in (tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(ld.ErrorOpcion, match="Cannot report a str"):
        ld.reportar("pedidos")


@pytest.mark.parametrize("values", [7, 50, 200])
def test_evenly_spread_integers_give_a_flat_histogram(values):
    bins = ld.perfilar(pd.DataFrame({"x": [float(n) for n in range(1, values + 1)] * 3})).histogramas
    assert bins["proporcion"].tolist() == pytest.approx([1 / len(bins)] * len(bins))
    assert (bins["desde"].min(), bins["hasta"].max()) == (1, values)


def test_rows_in_several_files_name_each_file_once(tmp_path):
    for name in "ab":
        pd.DataFrame({"canal": [f"{name} ", "web", f"{name}{name} "]}).to_parquet(tmp_path / f"{name}.parquet")
    page = ld.reportar(ld.perfilar(tmp_path), archivo=tmp_path / "r.html").read_text("utf-8")
    assert "a.parquet: 0 · 2 · b.parquet: 0 · 2" in page


def test_the_page_of_a_job_shows_the_worst_table_first_with_its_band(opened, tmp_path):
    loads.write_days(tmp_path / "sana", [50] * 10)
    loads.write_days(tmp_path / "corta", [50] * 9 + [10])
    result = ejecutar_catalogo(loads.job(tmp_path, {"sana": {}, "corta": {"nombre": MARKUP}}, 9))
    page = opened(ld.reportar(result, archivo=tmp_path / "r.html"), viewport={"width": 360, "height": 700})
    assert shown(page, ".verdict") == ["1 new incident"]
    assert shown(page, ".states a") == [MARKUP, "sana"]
    assert [page.locator(f".watched {each}").count() for each in ("polygon", "circle", "circle.odd")] == [2, 20, 1]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "No open incident" in result.vigilancias["sana"]._repr_html_()
