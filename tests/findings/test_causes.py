"""Severities, and one finding for each cause. Each table has one planted fault, or none."""

import datetime

import numpy as np
import pyarrow as pa
import pytest

import lupa_dist as ld

TOWNS = ["Soria", "Lugo", "Teruel", "Cuenca", "Huesca"]


def alarms(data, **options):
    found = ld.perfilar(pa.table(data) if isinstance(data, dict) else data, **options).hallazgos
    return found[found["severidad"] != "ok"]


def kinds(found):
    return sorted(zip(found["tipo_hallazgo"], found["severidad"], found["n_afectados"], strict=True))


def csv_file(folder, header, rows):
    path = folder / "t.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def orders(rows=200):
    chance = np.random.default_rng(0)
    columns = [range(1, rows + 1), chance.choice(TOWNS, rows), *chance.integers(10, 500, (3, rows))]
    return [list(row) for row in zip(*columns, strict=True)]


def test_what_is_normal_raises_no_alarm_until_a_threshold_is_given():
    chance = np.random.default_rng(1)
    data = {
        "sex": chance.choice(["F", "M"], 300),
        "age group": chance.integers(18, 80, 300),
        "member": chance.choice(["yes", "no"], 300),
        "wave": np.ones(300),
        "second_job": pa.array(chance.choice(["taxi", "shop"], 300), mask=chance.random(300) < 0.7),
    }
    assert alarms(data).empty
    assert alarms(data, umbral_faltantes_sospechoso=0.1)["severidad"].tolist() == ["sospechoso"]
    assert alarms(data, umbral_faltantes_error=0.4)["severidad"].tolist() == ["error"]
    assert alarms(data, umbral_faltantes_sospechoso=0.8).empty


def test_copied_rows_are_told_from_rows_that_are_equal_by_chance(engine):
    chance = np.random.default_rng(2)
    coarse = pa.table({name: chance.integers(0, 12, 400) for name in "abc"})
    fine = pa.table({name: chance.normal(size=400) for name in "abc"})
    keyed = fine.append_column("id", [np.arange(400)])

    def severity(table):
        found = ld.perfilar(engine.frame(table), diagnosticos=["filas_duplicadas"]).hallazgos
        return found["severidad"].item()

    copied = [pa.concat_tables([each, each.slice(0, 3)]) for each in (fine, keyed)]
    assert list(map(severity, [coarse, *copied])) == ["ok", "sospechoso", "error"]


def test_a_files_own_null_token_is_a_remark_and_a_stray_marker_an_error(tmp_path):
    rows = orders()
    for row in rows[::5]:
        row[2] = "NA"
    assert alarms(csv_file(tmp_path, "id,town,a,b,c", rows)).empty
    rows[1][3] = "#N/A"
    found = ld.perfilar(csv_file(tmp_path, "id,town,a,b,c", rows)).hallazgos.query("columna == 'b'")
    (cause,) = found[found["severidad"] != "ok"].itertuples()
    assert (cause.tipo_hallazgo, cause.severidad, cause.n_afectados) == ("faltantes_disfrazados", "error", 1)
    assert found.query("tipo_hallazgo == 'tipo_declarado_distinto'")["explicado_por"].item() == cause.id_hallazgo


def test_a_finding_with_a_cell_of_its_own_is_not_explained(tmp_path):
    rows = orders()
    rows[1][3], rows[2][3] = "#N/A", "see notes"
    assert "tipo_declarado_distinto" in set(alarms(csv_file(tmp_path, "id,town,a,b,c", rows))["tipo_hallazgo"])


def test_a_column_that_loses_a_period_is_suspect_and_one_that_starts_late_is_not(engine):
    year, value = np.repeat(np.arange(2015, 2021), 40), np.random.default_rng(0).normal(size=240)
    table = pa.table(
        {"year": year, "lost": pa.array(value, mask=year == 2018), "late": pa.array(-value, mask=year < 2017)}
    )
    (found,) = alarms(engine.frame(table), diagnosticos=["faltantes"]).itertuples()
    assert found.columna == "lost"
    assert "40 rows where year is 2018" in found.evidencia


def test_unknown_is_reported_and_never_nulled_by_default():
    data = pa.table(
        {"race": ["White", "Black", "Unknown", "Asian"] * 25, "zone": ["Urbana", "No consta", None, "Rural"] * 25}
    )
    profile = ld.perfilar(data)
    found = profile.hallazgos.query("tipo_hallazgo == 'faltantes_disfrazados'")
    assert dict(zip(found["columna"], found["severidad"], strict=True)) == {"race": "ok", "zone": "sospechoso"}
    assert found["n_afectados"].tolist() == [25, 25]
    assert ld.aplicar(ld.planificar_limpieza(profile, data), data).cambios().num_rows == 0


@pytest.mark.parametrize("sample", [100_000, 50], ids=["whole", "sampled"])
@pytest.mark.parametrize(
    ("row", "kind", "severity"),
    [
        (["id", "town", "a", "b", "c"], "encabezado_entre_datos", "error"),
        (["key", "Lugo", "kilos", "boxes", "euros"], "encabezado_entre_datos", "sospechoso"),
        ([500, 17, "Lugo", 30, 40], "celdas_desplazadas", "sospechoso"),
        (["-"] * 5, "filas_de_marcadores", "sospechoso"),
    ],
)
def test_a_faulty_row_is_one_finding(tmp_path, row, kind, severity, sample):
    rows = orders()
    rows.insert(77, row)
    profile = ld.perfilar(csv_file(tmp_path, "id,town,a,b,c", rows), muestra=sample)
    found = profile.hallazgos[profile.hallazgos["severidad"] != "ok"]
    cause = found[found["tipo_hallazgo"] == kind]
    assert kinds(cause) == [(kind, severity, 1)]
    assert cause["trazabilidad"].item()["indices_fila"] == [77]
    assert profile.meta["n_pasadas"] <= 3
    if sample > len(rows):
        assert found["tipo_hallazgo"].tolist() == [kind]


def test_total_rows_are_named_when_they_add_up(engine):
    rows = [(town, fuel, 100 + 37 * i * (k + 1)) for k, fuel in enumerate("ABCD") for i, town in enumerate(TOWNS)]
    totals = [("TOTAL", fuel, sum(n for _, own, n in rows if own == fuel)) for fuel in "ABCD"]

    def found(more):
        table = pa.table(dict(zip(("town", "fuel", "n"), zip(*rows, *more, strict=True), strict=True)))
        return kinds(ld.perfilar(engine.frame(table), diagnosticos=["filas_de_totales"], muestra=10).hallazgos)

    assert found(totals) == [("filas_de_totales", "sospechoso", 4)]
    assert found([("Total Recall", "A", 120)]) == []


def test_a_total_of_several_parts():
    parts = np.random.default_rng(3).integers(1, 90, (4, 300))
    total = parts.sum(axis=0)
    total[[5, 50]] += 7
    (found,) = alarms({"total": total, **dict(zip("abcd", parts, strict=True))}).itertuples()
    assert found.trazabilidad["indices_fila"] == [5, 50]
    assert "a + b + c + d = total" in found.evidencia


def test_filler_dates_and_years_explain_their_outliers(engine):
    chance = np.random.default_rng(4)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in chance.integers(0, 900, 300)]
    years = chance.integers(1980, 2020, 300)
    days[3] = days[9] = datetime.date(1900, 1, 1)
    years[4] = 0
    found = alarms(engine.frame(pa.table({"shipped": days, "year_built": years, "n": chance.normal(size=300)})))
    assert kinds(found) == [("fecha_de_relleno", "sospechoso", 1), ("fecha_de_relleno", "sospechoso", 2)]


def test_a_date_of_a_long_series_is_no_filler():
    assert alarms({"month": np.arange("1890-01", "1980-01", dtype="datetime64[M]").astype("datetime64[D]")}).empty


def test_date_serials_need_the_name_of_a_date():
    serials = 45306 + np.arange(12) ** 2
    (found,) = alarms({"order_date": serials, "sales_to_date": serials + 1, "salary": serials + 2}).itertuples()
    assert found.columna == "order_date"
    assert "2024-01-15" in found.evidencia


def test_an_order_needs_a_sign_of_a_rule():
    chance = np.random.default_rng(0)
    size = chance.lognormal(5, 1.5, 900)
    small, large = size * chance.lognormal(0, 0.3, 900), 2.4 * size * chance.lognormal(0, 0.3, 900)
    only = {"diagnosticos": ["relacion_orden_columnas"]}
    assert alarms({"north": small, "south": large}, **only).empty
    breaches = [("relacion_orden_columnas", "sospechoso", (small > large).sum())]
    assert kinds(alarms({"north": small, "south": large}, umbral_orden_columnas=0.95, **only)) == breaches
    assert kinds(alarms({"min_price": small, "max_price": large}, **only)) == breaches


def test_evidence_shows_the_wild_value_and_the_place_of_an_unnamed_column(tmp_path):
    winds = np.append(np.random.default_rng(0).gamma(4, 2.5, 500).round(2), 1048.36)
    rows = [(n, wind, "x") for n, wind in enumerate(winds)]
    found = alarms(csv_file(tmp_path, "id,,site", rows)).query("tipo_hallazgo == 'outliers'")
    assert found["columna"].item() == "#2"
    assert "1048.36" in found["evidencia"].item()


@pytest.mark.parametrize("codes", ["al az ca nc ny or sd tx ut wa", "ARI DAL GB MIA NE NYJ SD SEA SF TB"])
def test_a_code_among_its_like_is_no_marker(codes):
    profile = ld.perfilar(pa.table({"x": codes.split() * 4}))
    assert profile.columnas["n_faltantes_disfrazados"].item() == 0


def test_the_cause_of_an_error_is_an_error(tmp_path):
    rows = [*orders(), ["#N/A"] * 5, *orders(203)[200:]]
    assert kinds(alarms(csv_file(tmp_path, "id,town,a,b,c", rows))) == [("filas_de_marcadores", "error", 1)]


@pytest.mark.parametrize("sample", [100_000, 5], ids=["whole", "sampled"])
def test_shifted_cells_among_repeated_rows_are_found_whatever_the_sample(tmp_path, sample):
    rows = [*orders(8) * 50, [500, 17, "Lugo", 30, 40]]
    found = alarms(csv_file(tmp_path, "id,town,a,b,c", rows), muestra=sample, diagnosticos=["celdas_desplazadas"])
    assert kinds(found) == [("celdas_desplazadas", "sospechoso", 1)]
