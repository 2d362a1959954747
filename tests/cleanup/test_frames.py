"""The copy is the kind of frame that was given, and the input is left as it was."""

import dask
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lupa_dist as ld
from tests.cleanup.tables import empty_plan


def frame(index):
    columns = {
        "texto": pd.Series(["a ", "b", None, "b"], dtype="string"),
        "mezcla": pd.Series([" x", 2, float("nan"), 2], dtype=object),
        "factor": pd.Categorical(["u ", "u", "v", "u"], ["v", "u ", "u"], ordered=True),
        "entero": pd.Series([2**60 + 1, -999, 3, -999], dtype="int64"),
        "cifra": ["1", "2", None, "2"],
        7: pd.period_range("2020-01", periods=3, freq="M")[[0, 1, 2, 1]],
        "corto": pd.Series([1, 2, 3, 2], dtype="int8"),
    }
    return pd.DataFrame(columns).set_axis(index)


def plan_for(data):
    plan = empty_plan(data).agregar("convertir_tipo", "cifra", tipo="entero")
    for name in ("texto", "mezcla", "factor"):
        plan.agregar("recortar_espacios", name)
    return plan.agregar("convertir_sentinelas_numericos", "entero", valores=[-999])


def expected(data):
    return data.assign(
        texto=pd.array(["a", "b", None, "b"], dtype="string"),
        mezcla=pd.array(["x", 2, float("nan"), 2], dtype=object),
        factor=pd.Categorical(["u", "u", "v", "u"], ["v", "u"], ordered=True),
        entero=pd.array([2**60 + 1, None, 3, None], dtype="Int64"),
        cifra=pd.array([1, 2, None, 2], dtype="Int64"),
    )


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([9, 9, 4, 1]),
        pd.Index([5, 6, 7, 6], name="k"),
        pd.MultiIndex.from_arrays([list("pqrq"), [1, 2, 3, 4]], names=["k", None]),
    ],
)
def test_pandas_keeps_its_index_labels_and_dtypes(index):
    data = frame(index)
    plan = plan_for(data)
    pd.testing.assert_frame_equal(ld.aplicar(plan, data).datos, expected(data))
    result = ld.aplicar(plan.agregar("conservar_primera_duplicada"), data, True)
    pd.testing.assert_frame_equal(result.datos, expected(data).iloc[:3])
    pd.testing.assert_frame_equal(*result.eliminados["filas"].values(), data.iloc[3:])
    result.datos.iloc[0, -1] = 100
    pd.testing.assert_frame_equal(data, frame(index))


def test_a_named_index_is_cleaned_too():
    data = pd.DataFrame({"x": [1, 2]}, pd.Index(["a ", "b"], name="mi clave"))
    copy = ld.aplicar(ld.planificar_limpieza(ld.perfilar(data), data), data).datos
    pd.testing.assert_frame_equal(copy, pd.DataFrame({"x": [1, 2]}, pd.Index(["a", "b"], name="mi_clave")))


def test_a_dask_frame_keeps_its_index_divisions_and_dtypes():
    import dask.dataframe as dd

    data = frame(pd.Index([10, 20, 30, 40]))
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(data, npartitions=2)
    plan = plan_for(data)
    copy = ld.aplicar(plan, lazy).datos
    assert copy.divisions == lazy.divisions
    assert copy.dtypes.astype(str).tolist() == expected(data).dtypes.astype(str).tolist()
    pd.testing.assert_frame_equal(*(each.astype({"factor": str}) for each in (copy.compute(), expected(data))))
    unique = ld.aplicar(plan.agregar("conservar_primera_duplicada"), lazy.drop(columns=[]), True).datos.compute()
    assert sorted(unique["corto"]) == [1, 2, 3]
    assert unique["corto"].dtype == "int8"
    pd.testing.assert_frame_equal(lazy.compute(), frame(data.index))


def test_polars_and_arrow_keep_their_types():
    data = pl.DataFrame({"x": ["a ", "b"], "e": pl.Series(["p", "q"], dtype=pl.Enum(["q", "p"])), "n": [1, 2]})
    plan, clean = empty_plan(data).agregar("recortar_espacios", "x"), data.with_columns(x=pl.Series(["a", "b"]))
    copy = ld.aplicar(plan, data).datos
    assert copy.equals(clean)
    assert copy.schema == data.schema
    assert ld.aplicar(plan, data.lazy()).datos.collect()["x"].to_list() == ["a", "b"]
    table = pa.table({"x": pa.array(["a ", "b"], pa.large_string()), "e": pa.array(["p", "q"]).dictionary_encode()})
    table = table.append_column("n", pa.array([1, 2], pa.uint8()))
    assert ld.aplicar(plan, table).datos.schema == table.schema
    assert data["x"].to_list() == table["x"].to_pylist() == ["a ", "b"]


def test_no_rows():
    data = frame(pd.RangeIndex(4))
    result = ld.aplicar(plan_for(data).agregar("marcar_filas_duplicadas"), data.iloc[:0])
    assert set(result.registro["estado"]) == {"fallida"}
    pd.testing.assert_frame_equal(result.datos, data.iloc[:0])


def test_a_spark_frame_keeps_its_types_and_comments(spark):
    variant = "parse_json" if spark.version >= "4" else "string"
    data = spark.sql(
        "SELECT 'a ' AS `x.y`, 1Y AS b, 1.50BD AS d, TIMESTAMP_NTZ '2020-01-01 00:00:00' AS t, array(1) AS l, "
        f"TIMESTAMP '2020-01-01 00:00:00' AS z, INTERVAL '1-2' YEAR TO MONTH AS i, {variant}('{{\"a\":1}}') AS v"
    ).withMetadata("b", {"comment": "kept"})
    names = {"x.y": ["a"], "b": [1], "d": [1.5], "t": [pd.Timestamp(0)], "l": [[1]], "z": [pd.Timestamp(0)]}
    plan = empty_plan(names | {"i": ["a"], "v": ["a"]}).agregar("recortar_espacios", "x.y")
    copy = ld.aplicar(plan, data).datos
    assert copy.dtypes == data.dtypes
    assert copy.schema["b"].metadata == {"comment": "kept"}
    texts = [f"CAST(`{name}` AS STRING)" for name in data.columns]
    assert list(copy.selectExpr(*texts).first()) == ["a", *data.selectExpr(*texts).first()[1:]]
