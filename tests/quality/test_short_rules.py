"""Short rules: each kind, their options and files, and what a verdict says."""

import datetime
import json
import math
import statistics
from decimal import Decimal
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from hypothesis import given
from hypothesis import strategies as st

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.cli.common import read_yaml
from lupa_dist.planner import Planner
from lupa_dist.states.exact import MOST_VALUES, ExactSums, RoundedCounts
from tests.stores import stored
from tests.support import delta_rows

NOW = datetime.datetime(2026, 3, 10, 15)
SALES = pa.table(
    {
        "id": [1, 2, 2, 4, None, 6],
        "jefe": [None, 1, 1, 9, 2, 4],
        "canal": ["web", "app", "fax", "web", "no", None],
        "monto": [10.0, -5.0, 30.5, None, 0.1, 0.2],
        "dia": [datetime.date(2026, 3, day) for day in (1, 2, 3, 9, 9, 4)],
    }
)
PARENTS = pa.table({"k": [1, 2, 4]})
ON_ROWS = [
    ({"no_nulo": "id"}, 1, 6),
    ({"no_nulo": "dia"}, 0, 6),
    ({"no_nulo": "canal", "valores_nulos": ["no"]}, 2, 6),
    ({"no_nulo": "monto", "donde": "canal = 'web'"}, 1, 2),
    ({"unico": "id"}, 2, 5),
    ({"unico": "id", "donde": "monto > 0"}, 0, 3),
    ({"unico": [["id", "canal"]]}, 0, 4),
    ({"clave": ["id", "dia"]}, 1, 6),
    ({"clave": "id"}, 3, 6),
    ({"valores": {"canal": ["web", "app"]}}, 2, 5),
    ({"rango": {"monto": [0, None]}}, 1, 5),
    ({"rango": {"monto": {"mayor_que": 0.1, "max": 30.5}}}, 2, 5),
    ({"rango": {"dia": ["2026-03-01", datetime.date(2026, 3, 9)]}}, 0, 6),
    ({"rango": {"monto": [0, 1]}, "donde": "canal = 'none'"}, 0, 0),
    ({"patron": {"canal": "we|app|no"}}, 3, 5),
    ({"tipo": {"monto": "entero"}}, 3, 5),
    ({"tipo": {"dia": "fecha"}}, 0, 6),
    ({"tipo": {"id": "texto"}}, 5, 5),
    ({"referencia": "id", "en": PARENTS, "columnas": "k"}, 1, 5),
    ({"referencia": "id", "en": PARENTS, "columnas": "k", "donde": "monto > 1"}, 0, 2),
    ({"sql": "id > jefe"}, 1, 4),
]
"""Each rule, the rows that break it and those that it judges, counted by hand."""
ON_THE_TABLE = [
    ({"filas": [6, 6]}, True),
    ({"filas": [7, None]}, False),
    ({"filas": [7, None], "tolerancia": 1}, True),
    ({"filas": [3, None], "donde": "canal = 'web'"}, False),
    ({"frescura": {"dia": "1d"}}, True),
    ({"frescura": {"dia": "12h"}}, False),
    ({"agregado": "sum(monto) = 35.8 AND avg(monto) = 7.16 AND min(monto) = -5 AND max(dia) = '2026-03-09'"}, True),
    ({"agregado": "count(*) = 6 AND count(id) = 5 AND count(DISTINCT id) = 4 AND count_if(monto < 1) = 3"}, True),
    ({"agregado": "median(id) = 2 AND percentile(id, 0.875) = 5 AND stddev(id) = 2"}, True),
    ({"agregado": "sum(monto) = 0.3", "donde": "monto BETWEEN 0 AND 1"}, True),
    ({"agregado": "sum(id * jefe) = 64 AND max(id + 1) = 7"}, True),
    ({"agregado": "avg(monto * 2) < 14"}, False),
    ({"agregado": "avg(monto) < 1", "donde": "id > 100"}, None),
]


def verdicts(data, rules, **options):
    return ld.verificar(data, rules, **options).verdicts


def test_each_kind_in_one_scan(engine, monkeypatch):
    scanned, run_pass = [], Planner.run_pass
    monkeypatch.setattr(
        Planner, "run_pass", lambda self, tasks: scanned.append(len(self.table.schema)) or run_pass(self, tasks)
    )
    found = verdicts(engine.frame(SALES, 3), [rule for rule, *_ in (*ON_ROWS, *ON_THE_TABLE)], fecha=NOW)
    on_rows = [(each["n_incumplen"], each["n_medidas"], each["cumple"]) for each in found[: len(ON_ROWS)]]
    assert on_rows == [(broken, total, not broken) for _, broken, total in ON_ROWS]
    assert [each["cumple"] for each in found[len(ON_ROWS) :]] == [met for _, met in ON_THE_TABLE]
    assert scanned == [1, 5]  # the reference, then the table


def test_order_and_format_change_no_verdict(tmp_path):
    rules = [rule for rule, *_ in (*ON_ROWS, *ON_THE_TABLE) if rule != {"tipo": {"id": "texto"}}]
    pl.from_arrow(SALES).write_csv(tmp_path / "t.csv")
    usual, backwards, text = (verdicts(d, rules, fecha=NOW) for d in (SALES, SALES[::-1], tmp_path / "t.csv"))
    assert [each["descripcion"] for each in usual] == [each["descripcion"] for each in backwards]
    assert [(each["estado"], each["n_incumplen"]) for each in usual] == [(e["estado"], e["n_incumplen"]) for e in text]


@pytest.mark.parametrize(("tolerance", "met"), [(29, True), (28, False), ("29%", True), (0.29, True), ("28.9%", False)])
def test_a_tolerance_is_exact(tolerance, met):
    rule = {"rango": {"x": [29, None]}, "tolerancia": tolerance}
    assert ld.verificar(pa.table({"x": range(100)}), [rule]).aprobada is met


def test_a_feed_of_hours_that_stopped_at_midnight_is_stale():
    hours = [datetime.datetime(2026, 3, 9, 23), datetime.datetime(2026, 3, 10)]
    rules = [{"frescura": {"t": "2h"}}]
    assert [ld.verificar(pa.table({"t": t}), rules, fecha=NOW).aprobada for t in (hours, hours[1:])] == [False, True]
    assert not ld.verificar(pa.table({"t": list(map(str, hours))}), rules, fecha=NOW).aprobada


def test_only_errors_fail_and_what_is_not_enforced_never_passes():
    unenforced = {"no_aplicada": "Prices are fair", "motivo": "It is prose."}
    rules = [{"no_nulo": "dia"}, {"valores": {"canal": ["web", "app", "no"]}, "severidad": "aviso"}, unenforced]
    verdict = ld.verificar(SALES, rules).exigir()
    assert repr(verdict).splitlines() == [
        "<Evaluacion: 1 rules met, 0 failed, 0 not measured, 1 warned, 1 not enforced>",
        "WARNING valores(canal): canal must be one of 'web', 'app', 'no': 1 of 5 rows (20%) breaks the rule. "
        "For example: 'fax' (1 row).",
        "NOT ENFORCED no_aplicada: Prices are fair (not enforced: It is prose)",
    ]
    with pytest.raises(ld.ErrorCalidad, match="Prices are fair"):
        ld.verificar(SALES, [rules[0], unenforced | {"severidad": "error"}]).exigir()


def test_donde_narrows_every_rule_but_not_the_other_side_of_a_reference(monkeypatch):
    rules = [{"filas": [2, 2]}, {"unico": "id"}, {"referencia": "jefe", "columnas": "id"}]
    for most in (100, 1):
        monkeypatch.setattr("lupa_dist.quality.kernels.run.BROADCAST_KEYS", most)
        found = verdicts(SALES, rules, donde="dia = '2026-03-09'")
        assert [(each["cumple"], each["n_incumplen"]) for each in found] == [(True, None), (True, 0), (False, 1)]
    assert ld.verificar(SALES, [{"no_nulo": "monto"}], donde="id > 2").detalle()["cumple"].to_pylist() == [False, True]


def test_a_cell_that_cannot_be_read_keeps_a_rule_from_passing(tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n" + "1,a\n" * 9 + "abc,\n")
    rules = [{"agregado": "sum(x) = 9"}, {"no_nulo": "y", "donde": "x > 0"}, {"tipo": {"x": "numero"}}]
    assert [each["estado"] for each in verdicts(file, rules)] == ["sin_medir", "sin_medir", "falla"]
    assert ld.verificar(file, rules[:2], permitir_celdas_ilegibles=True).aprobada
    with pytest.warns(ld.AvisoLupa, match="donde left out 1"):
        assert not ld.verificar(file, [{"no_nulo": "y"}], donde="x > 0").aprobada
    assert ld.separar_filas(rules[1:2], file).cuarentena.compute()["x"].tolist() == ["abc"]
    with pytest.warns(ld.AvisoLupa, match="donde left out 1"):
        held = ld.separar_filas([{"no_nulo": "x"}], file, donde="x > 0").cuarentena.compute()
    assert held["reglas_incumplidas"].map(list).tolist() == [["celda_ilegible: donde"]]


@pytest.mark.parametrize(
    "sql",
    [
        "CASE WHEN trim(x) < 0 THEN false ELSE true END",
        "if(left(x, 3) * 2 < 0, false, true)",
        "coalesce(floor(replace(x, '$', '')) >= 0, true)",
        "(trim(x) IN (5, 6)) IS NOT TRUE",
        "trim(x) >= 0",
    ],
)
def test_text_that_a_function_changed_can_be_unreadable(sql, tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n" + "1,a\n" * 9 + "abc,a\n,a\n")
    (found,) = verdicts(file, [{"sql": sql}])
    assert (found["n_incumplen"], found["n_ilegibles"]) == (1, 1)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.integers(0, 9))
def test_sums_of_floats_are_exact(values, cut):
    one, other = (ExactSums.of(pa.array(part, pa.float64()), True) for part in (values[:cut], values[cut:]))
    assert one.merge(other) == ExactSums(sum(map(Fraction, values)), sum(Fraction(each) ** 2 for each in values))


def test_sums_of_integers_and_decimals_are_exact():
    for values in ([2**63 - 1, 2**63 - 1, -5], [Decimal("-1234567890123456789012345.678"), Decimal("0.001")]):
        expected = ExactSums(sum(map(Fraction, values)), sum(Fraction(each) ** 2 for each in values))
        assert ExactSums.of(pa.array([values[0], *values])[1:], True) == expected


def test_a_median_of_many_values_is_estimated_alike_in_any_order():
    values = np.random.default_rng(0).normal(100, 15, 3 * MOST_VALUES)
    parts = [RoundedCounts.of(part) for part in np.array_split(np.sort(values), 3)]
    median = parts[2].merge(parts[0]).merge(parts[1]).quantile(0.5)
    assert median == RoundedCounts.of(values).quantile(0.5)
    assert math.isclose(median, statistics.median(values), rel_tol=1e-4)
    assert "estimado" in verdicts(pa.table({"x": values}), [{"agregado": "median(x) > 0"}])[0]["descripcion"]


WARNED = [{"rango": {"monto": [0, None]}}, {"no_nulo": "canal", "severidad": "aviso"}, {"filas": [100, None]}]


def test_a_warning_tags_its_rows_and_quarantines_none(engine):
    passing, held = map(engine.collect, ld.separar_filas(WARNED, engine.frame(SALES), donde="id > 1"))
    tagged = sorted((row["id"], row["reglas_con_aviso"]) for row in passing.to_pylist())
    assert tagged == [(2, []), (4, []), (6, ["no_nulo(canal)"])]
    assert held.select(["monto", "reglas_incumplidas"]).to_pylist() == [
        {"monto": -5, "reglas_incumplidas": ["rango(monto)"]}
    ]


@pytest.mark.parametrize("convert", [pa.table, pa.Table.to_pandas, pl.from_arrow])
def test_a_frame_in_memory_is_split_within_donde(convert):
    rules = [*WARNED, {"unico": "dia", "donde": "id > 0"}]
    passing, held = (pa.table(each) for each in ld.separar_filas(rules, convert(SALES), donde="dia > '2026-03-01'"))
    assert (passing["monto"].to_pylist(), held["monto"].to_pylist()) == ([30.5, None, 0.1, 0.2], [-5])
    assert passing["reglas_con_aviso"].to_pylist() == [[], [], [], ["no_nulo(canal)"]]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"no_nulos": "id"}, "rule 1: Unknown key 'no_nulos'. Did you mean 'no_nulo'"),
        ({"no_nulo": "id", "tolerancya": 1}, "Did you mean 'tolerancia'"),
        ({"no_nulo": "montos"}, "Did you mean 'monto'"),
        ({"no_nulo": "id", "severidad": "avisos"}, "Did you mean 'aviso'"),
        ({"no_nulo": "id", "unico": "id"}, "both"),
        ({"no_nulo": "id", "tolerancia": 1.5}, "count of rows"),
        ({"tipo": {"id": "entera"}}, "Did you mean 'entero'"),
        ({"rango": {"id": [5, 1]}}, "cannot exceed"),
        ({"valores": ["a"]}, "each column with its argument"),
        ({"patron": {"canal": "a)(b"}}, "not valid"),
        ({"filas": 100}, r"\[1, null\]"),
        ({"frescura": {"dia": 2}}, "with its unit"),
        ({"agregado": "monto > avg(monto)"}, "use 'sql'"),
        ({"agregado": "avg(monto)"}, "Add a comparison"),
        ({"agregado": "avg(dia) > 1"}, "takes a number"),
        ({"referencia": "id"}, "give the other table"),
        ("no_nulo", "keys and values"),
    ],
)
def test_a_mistake_is_named(rule, message):
    with pytest.raises(ld.ErrorOpcion, match=message):
        ld.verificar(SALES, [rule])


WORDS = """
- valores: {no: [no, on, 010, 08:30, NULL, 2026-03-01x]}
- rango: {true: [2026-03-01, null]}
  tolerancia: 1%
- referencia: on
  en: codes.parquet
"""


def test_a_file_keeps_its_words_and_is_saved_in_the_short_form(tmp_path):
    words = ["no", "on", "010", "08:30", "NULL", "2026-03-01x"]
    table = pa.table({"no": words, "true": SALES["dia"], "on": [1] * 6})
    pd.DataFrame({"on": [1]}).to_parquet(tmp_path / "codes.parquet")
    (file := tmp_path / "rules.yaml").write_text(WORDS)
    model = ld.leer_modelo(file)
    saved = ld.guardar_modelo(model, tmp_path / "elsewhere" / "rules.yaml")
    assert "metrica" not in saved.read_text()
    assert ld.leer_modelo(saved).reglas == model.reglas
    assert ld.verificar(table, saved).aprobada
    assert not ld.verificar({"t": table, "codes.parquet": pa.table({"on": [2]})}, saved).aprobada
    (conf := tmp_path / "job.yaml").write_text("tablas:\n- modelo:" + WORDS.replace("\n", "\n  "))
    assert read_yaml(conf)["tablas"][0]["modelo"][0] == {"valores": {"no": words}}


def test_the_command_tells_the_failure_everywhere_and_stores_its_source(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for _ in range(2):
        write_deltalake(tmp_path / "ventas", SALES, mode="overwrite", partition_by="dia")
    (tmp_path / "r.yaml").write_text("- rango: {monto: [0, null]}\n- {unico: id, severidad: aviso}")
    check = ["evaluar", str(tmp_path / "ventas"), "--modelo", str(tmp_path / "r.yaml")]
    files = {"--junit": "j.xml", "--html": "r.html", "--almacen": "store"}
    assert run([*check, *(word for flag, name in files.items() for word in (flag, str(tmp_path / name)))]) == 1
    said = "monto must be at least 0: 1 of 5 rows (20%) breaks the rule. For example: -5 (1 row)."
    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    assert (suite.find("testcase/failure").get("message"), suite.get("skipped")) == (said, "1")
    assert said in capsys.readouterr().out
    assert said in (tmp_path / "r.html").read_text()
    (stored,) = ld.listar_corridas(tmp_path / "store").itertuples()
    assert (stored.nombre, stored.origen, stored.version_origen) == ("ventas", str(tmp_path / "ventas"), 1)
    assert run([*check, "--donde", "dia >= '2026-03-03'", "--json"]) == 0
    assert "0 of 3 rows" in json.loads(capsys.readouterr().out)["reglas"][0]["descripcion"]


def test_the_watch_takes_the_severity_and_sentence_of_a_rule(tmp_path):
    rules = [*WARNED[:2], {"no_aplicada": "Prices are fair", "motivo": "It is prose."}]
    found = ld.vigilar(SALES, tmp_path, nombre="t", por="dia", modelo=rules, ahora=NOW).abiertos.query(
        "tipo == 'regla'"
    )
    assert sorted(found["severidad"]) == ["error", "sospechoso"]
    assert "1 of 5 rows (20%) breaks the rule" in found.to_csv()


def test_the_catalogue_job_takes_rules_in_its_file(tmp_path):
    pl.from_arrow(SALES).write_parquet(tmp_path / "t.parquet")
    rules = "[{valores: {canal: [web, app, no]}}, {filas: [1, null]}]"
    conf = f"almacen: {tmp_path}/store\ntablas:\n- {{tabla: {tmp_path}/t.parquet, por: dia, modelo: {rules}}}"
    (tmp_path / "job.yaml").write_text(conf)
    run(["catalogo", "--conf", str(tmp_path / "job.yaml")])
    told = delta_rows(tmp_path / "store" / "incidentes").to_pandas().query("tipo == 'regla'")
    assert len(told) == 1
    assert "1 of 5 rows (20%) breaks the rule" in told.to_csv()


def stream_of(spark, folder):
    folder.mkdir()
    pl.from_arrow(SALES).write_parquet(folder / "0.parquet")
    return spark.readStream.schema("id long, jefe long, canal string, monto double, dia date").parquet(str(folder))


def finished(writer, folder):
    writer.option("checkpointLocation", str(folder)).trigger(availableNow=True).start().awaitTermination()


def test_a_stream_is_split_and_otherwise_refused_with_the_remedy(spark, tmp_path):
    stream = stream_of(spark, tmp_path / "in")
    held = ld.separar_filas([*WARNED, {"referencia": "jefe", "en": pa.table({"jefe": range(10)})}], stream).cuarentena
    finished(held.writeStream.format("memory").queryName("held"), tmp_path / "checkpoint")
    assert [(row.monto, row.reglas_incumplidas) for row in spark.table("held").collect()] == [(-5, ["rango(monto)"])]
    for call in (
        lambda: ld.perfilar(stream),
        lambda: ld.verificar(stream, WARNED),
        lambda: ld.separar_filas([{"unico": "id"}], stream),
        lambda: ld.detectar_claves(stream),
        lambda: ld.detectar_duplicados_aproximados(stream, ["canal"]),
        lambda: ld.analizar(stream),
        lambda: ld.vigilar(stream, tmp_path / "store", nombre="t", por="dia"),
    ):
        with pytest.raises(ld.ErrorEntrada, match="foreachBatch"):
            call()


@pytest.mark.slow
def test_each_batch_of_a_stream_is_checked_and_quarantined(spark, tmp_path):
    stream, passed = stream_of(spark, tmp_path / "in"), []

    def check(batch, number):
        passed.append(ld.verificar(batch, [{"no_nulo": "id"}]).aprobada)
        for frame, name in zip(ld.separar_filas([{"clave": "id"}], batch), ("good", "held"), strict=True):
            once = {"txnAppId": "ventas", "txnVersion": number}
            frame.write.format("delta").options(**once).mode("append").save(str(tmp_path / name))

    finished(stream.writeStream.foreachBatch(check), tmp_path / "checkpoint")
    pl.from_arrow(SALES[:1]).write_parquet(tmp_path / "in" / "1.parquet")
    finished(stream.writeStream.foreachBatch(check), tmp_path / "checkpoint")
    assert passed == [False, True]
    assert [spark.read.format("delta").load(str(tmp_path / name)).count() for name in ("good", "held")] == [4, 3]


def test_a_tolerance_widens_the_limits_of_aggregates_and_of_an_age(tmp_path):
    """The sum of `id` is 15 and the newest day is one day old."""
    met = {
        "sum(id) <= 14": True,
        "sum(id) <= 13": False,
        "16 < sum(id)": True,
        "17 < sum(id)": False,
        "-sum(id) >= -14": True,
        "sum(id) = 16": True,
        "sum(id) = 17": False,
        "sum(id) <> 15": False,
        "NOT (sum(id) <> 14)": True,
        "NOT (sum(id) > 14 OR sum(id) < 16)": True,
        "sum(id) BETWEEN 16 AND 20 AND count(*) = 6": True,
        "sum(id) NOT BETWEEN 14 AND 20": True,
        "sum(id) NOT BETWEEN 13 AND 20": False,
        "sum(id) = sum(jefe) - 1": True,
    }
    rules = [{"agregado": sql, "tolerancia": "10%"} for sql in met]
    rules += [{"frescura": {"dia": "20h"}, "tolerancia": share} for share in ("20%", "19%")]
    (tmp_path / "r.yaml").write_text(json.dumps(rules))
    ld.guardar_modelo(ld.leer_modelo(tmp_path / "r.yaml"), tmp_path / "c.yaml", formato_modelo="odcs")
    verdict = ld.verificar(SALES, rules, fecha=NOW).reglas
    assert verdict["cumple"].tolist() == [*met.values(), True, False]
    written = ld.verificar(SALES, tmp_path / "c.yaml", fecha=NOW).reglas.set_index("regla")
    assert written["cumple"][verdict["regla"]].tolist() == verdict["cumple"].tolist()
    with pytest.raises(ld.ErrorOpcion, match="share of its limit"):
        ld.verificar(SALES, [{"agregado": "sum(id) < 3", "tolerancia": 5}])


def test_a_misspelt_personal_column_is_refused_and_a_declared_one_hides_its_fields():
    rows, rules = pa.table({"home": [{"town": "Melo"}]}), [{"valores": {"home.town": ["Salto"]}}]
    with pytest.raises(ld.ErrorOpcion, match="Did you mean 'home'"):
        ld.verificar(rows, rules, columnas_personales="hom")
    assert "Melo" in repr(ld.verificar(rows, rules))
    assert "Melo" not in repr(ld.verificar(rows, rules, columnas_personales="home"))


def test_the_stored_donde_hides_a_name_that_only_its_value_gives_away(tmp_path):
    rows = pa.table({"who": ["Juan Perez", "Ana Sosa"], "land": ["Costa Rica", "Chile"]})
    for where in ("who = 'Juan Perez'", "land = 'Costa Rica'"):
        ld.verificar(rows, [{"no_nulo": "land"}], donde=where, almacen=tmp_path, nombre="t")
    assert set(stored(tmp_path, "corridas")["universo"]) == {"[valor protegido]", "land = 'Costa Rica'"}


def test_repeated_rows_with_a_null_break_the_proposed_rule(tmp_path):
    rows = pa.table({"shop": ["a", "a", "b", "b", "c"], "note": [None, None, "x", "x", None]})
    proposed = ld.modelo_desde_propuesta(ld.proponer_modelo(ld.perfilar(rows)))
    (rule,) = (each for each in proposed.reglas if "unico" in each)
    ld.guardar_modelo(proposed, contract := tmp_path / "contract.yaml", formato_modelo="odcs")

    def broken(rules):
        found = ld.verificar(rows, rules).reglas
        return found.loc[found["descripcion"].str.contains("repeat"), ["n_incumplen", "n_medidas"]].values.tolist()

    assert broken([rule]) == broken(contract) == [[4, 5]]
    assert broken([{"unico": [["shop", "note"]]}]) == [[2, 2]]


def test_a_share_of_the_rows_is_no_protected_value():
    rules = [{"agregado": "count(pay) >= 0.85 * count(*)"}, {"agregado": "max(pay) < 7711"}]
    share, most = ld.verificar(pa.table({"pay": [5]}), rules, columnas_personales="pay").reglas["descripcion"]
    assert "0.85 * count(*)" in share
    assert "7711" not in most
