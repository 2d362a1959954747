"""What one load's faults are called. The past is in memory, so the first run judges the last day."""

import pandas as pd
import pytest

import lupa_dist as ld
from tests.monitor.lake import date, sales, told

PAST = pd.concat(map(sales, range(23)))
WEDNESDAY = sales(23)
SOUTH = WEDNESDAY["store"] == "south"


def watch(tmp_path, load, past=PAST, **options):
    return ld.vigilar(pd.concat([past, load]), tmp_path, "t", **{"por": "day", "ahora": date(24), **options})


@pytest.mark.parametrize(
    ("load", "kind", "column", "segment", "observed"),
    [
        (sales(23, 280), "filas", None, None, 280),
        (pd.concat([WEDNESDAY] * 2), "filas_repetidas", None, None, 0.5),
        (WEDNESDAY[~SOUTH], "segmento_ausente", "store", "store=south", 0),
        (WEDNESDAY.assign(amount=float("nan")), "nulos", "amount", None, 1),
        (WEDNESDAY.assign(amount=WEDNESDAY["amount"].mask(SOUTH)), "nulos", "amount", "store=south", 1),
        (WEDNESDAY.assign(store=WEDNESDAY["store"].mask(SOUTH, " ")), "nulos", "store", None, 0.25),
        (WEDNESDAY.assign(amount=0.0), "ceros", "amount", None, 1),
        (WEDNESDAY.assign(amount=-WEDNESDAY["amount"]), "negativos", "amount", None, 1),
        (WEDNESDAY.replace("south", "South"), "categoria_reescrita", "store", None, 0.25),
        (WEDNESDAY.replace("south", "online"), "categoria_nueva", "store", None, 0.25),
        (WEDNESDAY.assign(code=WEDNESDAY["code"].str.replace("-", "")), "formato_nuevo", "code", None, 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_one_incident(tmp_path, load, kind, column, segment, observed):
    found = told(watch(tmp_path, load), "tipo", "columna", "segmento", "observado", "particion")
    assert found == [[kind, column, segment, observed, "2026-03-25"]]


@pytest.mark.parametrize(("column", "factor"), [("amount", 100), ("amount", 1 / 1.609)])
def test_a_new_unit_is_told_with_its_factor(tmp_path, column, factor):
    ((kind, name, observed, expected),) = told(
        watch(tmp_path, WEDNESDAY.assign(**{column: WEDNESDAY[column] * factor})),
        "tipo",
        "columna",
        "observado",
        "esperado",
    )
    assert (kind, name) == ("escala", column)
    assert observed / expected == pytest.approx(factor, rel=0.1)


def test_a_new_unit_shows_in_a_column_that_swings(tmp_path):
    assert told(watch(tmp_path, WEDNESDAY.assign(delay=WEDNESDAY["delay"] * 60)), "tipo", "columna") == [
        ["escala", "delay"]
    ]


def test_a_saturday_is_judged_by_saturdays(tmp_path):
    past = pd.concat(map(sales, range(26)))
    assert told(watch(tmp_path / "a", sales(26), past, ahora=date(27))) == []
    assert told(watch(tmp_path / "b", sales(26, 400), past, ahora=date(27)), "tipo", "esperado") == [
        ["filas", pytest.approx(240)]
    ]


def test_steady_growth_is_expected(tmp_path):
    past = pd.concat(sales(day, round(100 * 1.08**day)) for day in range(23))
    assert told(watch(tmp_path / "a", sales(23, round(100 * 1.08**23)), past)) == []
    assert told(watch(tmp_path / "b", sales(23, 350), past)) == [["nuevo", "filas"]]


@pytest.mark.parametrize(
    ("by", "written"),
    [
        ("day", lambda day: {"day": day.astype(str)}),
        ("day", lambda day: {"day": day.dt.strftime("%d/%m/%Y")}),
        ("day", lambda day: {"day": day.dt.strftime("%Y%m%d").astype(int)}),
        ("day", lambda day: {"day": day + pd.Timedelta(hours=23)}),
        (["y", "m", "day"], lambda day: {"y": day.dt.year, "m": day.dt.month, "day": day.dt.day}),
    ],
)
def test_a_date_may_be_written_in_any_way(tmp_path, by, written):
    rows = pd.concat([PAST, sales(23, 100)], ignore_index=True)
    found = ld.vigilar(rows.assign(**written(pd.to_datetime(rows["day"]))), tmp_path, "t", by, ahora=date(24))
    assert told(found, "tipo", "particion") == [["filas", "2026-03-25"]]


def test_numbers_in_a_csv_file_are_judged_as_numbers(tmp_path):
    pd.concat([PAST, WEDNESDAY.assign(amount=WEDNESDAY["amount"] * 100)]).to_csv(tmp_path / "t.csv", index=False)
    found = ld.vigilar(tmp_path / "t.csv", tmp_path / "store", por="day", ahora=date(24))
    assert told(found, "tipo", "columna") == [["escala", "amount"]]


def test_the_engine_and_the_order_of_rows_change_nothing(tmp_path, engine):
    rows = pd.concat([PAST, WEDNESDAY.assign(amount=WEDNESDAY["amount"].mask(SOUTH))]).sample(frac=1, random_state=0)
    found = ld.vigilar(engine.frame(rows.reset_index(drop=True), 3), tmp_path, "t", "day", ahora=date(24))
    assert told(found, "descripcion") == [
        ["amount is null in all 100 rows of store 'south' on 2026-03-25; usually 4 %."]
    ]


def test_a_short_past_gives_no_verdict_and_says_so(tmp_path):
    found = watch(tmp_path, sales(23, 10), sales(22))
    assert told(found) == []
    assert set(found.cobertura["diagnostico"]) == {"cargas", "carga_atrasada"}


def test_a_protected_segment_is_caught_and_stays_masked(tmp_path):
    load = WEDNESDAY.assign(amount=WEDNESDAY["amount"].mask(SOUTH))
    found = watch(tmp_path, load, columnas_personales=["store"])
    assert told(found, "columna", "segmento") == [["amount", "store=[valor protegido]"]]
    assert "south" not in str(found.a_json())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"por": "dya"}, "Did you mean 'day'"),
        ({"por": ["day", "store"]}, "the year, the month and the day"),
        ({"columnas_personales": ["day"]}, "holds personal data"),
        ({"fraccion": 0.5}, "is for perfilar"),
    ],
)
def test_bad_options_name_their_cause(tmp_path, options, message):
    with pytest.raises(ld.ErrorOpcion, match=message):
        watch(tmp_path, WEDNESDAY, **options)


@pytest.mark.parametrize(("factor", "kind"), [(-1, "positivos"), (0, "ceros"), (1e6, "escala")])
def test_numbers_that_hardly_vary_are_judged_and_a_month_is_not(tmp_path, factor, kind):
    rows = pd.concat(map(sales, range(23, 31)))
    rows = rows.assign(x=-93.27 + rows["id"] % 7 / 1000, month=[day.month for day in rows["day"]])
    rows["x"] = rows["x"].mask(rows["day"] == date(30), rows["x"] * factor)
    assert told(ld.vigilar(rows, tmp_path, "t", por="day", ahora=date(31)), "tipo", "columna") == [[kind, "x"]]
