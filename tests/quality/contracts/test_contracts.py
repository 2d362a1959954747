import json
import re

import jsonschema
import pandas as pd
import pyarrow as pa
import pytest
import yaml

import lupa_dist as ld
from lupa_dist.cli import run

HEAD = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n"
SQL = "SELECT count(*) FROM {object} WHERE {property} < 0"
# What a property asks, four cells that meet it, and four that do not.
CASES = {
    "integer": ({"logicalType": "integer"}, [1.0, 2.0, None, 4.0], [1.0, 2.5, None, 4.0]),
    "date": ({"logicalType": "date"}, ["2024-01-31"] * 4, ["2024-01-31"] * 3 + ["soon"]),
    "required": ({"required": True}, [1, 1, 2, 2], [1, None, 2, 2]),
    "unique": ({"unique": True}, [1, 2, None, None], [1, 1, 2, 3]),
    "key": ({"primaryKey": True}, [1, 2, 3, 4], [1, 2, 3, None]),
    "enum": ({"enum": [{"value": "NO"}]}, ["NO"] * 4, ["NO"] * 3 + ["SE"]),
    "length": ({"logicalTypeOptions": {"maxLength": 2}}, ["añ"] * 4, ["abc"] * 4),
    "pattern": ({"logicalTypeOptions": {"pattern": "[0-9]"}}, ["a1b"] * 4, ["ab"] * 4),
    "bound": ({"logicalTypeOptions": {"exclusiveMinimum": 0}}, [1, 2, 3, None], [0, 1, 2, 3]),
    "step": ({"logicalTypeOptions": {"multipleOf": 0.01}}, [0.07, 1.1, 19.99, 1e9], [0.07, 1.1, 19.995, 3.0]),
    "byte": ({"logicalType": "integer", "logicalTypeOptions": {"format": "u8"}}, [0, 1, 2, 255], [0, 1, 2, 256]),
    "single": ({"logicalType": "number", "logicalTypeOptions": {"format": "f32"}}, [1e38] * 4, [1e39] * 4),
    "items": ({"logicalType": "array", "logicalTypeOptions": {"minItems": 1}}, [[1]] * 4, [[1], [1], [1], []]),
    "nested": (
        {"logicalType": "object", "properties": [{"name": "a", "required": True}]},
        [{"a": 1}, None] * 2,
        [{"a": 1}, {"a": None}] * 2,
    ),
    "nulls": ({"metric": "nullValues", "mustBeLessThan": 2}, [1, 2, 3, None], [1, 2, None, None]),
    "share": ({"metric": "nullValues", "mustBeLessThan": 50, "unit": "percent"}, [1, 2, 3, None], [1, 2, None, None]),
    "missing": (
        {"metric": "missingValues", "arguments": {"missingValues": [None, "-"]}, "mustBe": 0},
        ["a", "b", "c", "null"],
        ["a", "b", "c", "-"],
    ),
    "invalid": (
        {"metric": "invalidValues", "arguments": {"validValues": ["a"]}, "mustBeLessOrEqualTo": 25, "unit": "percent"},
        ["a", "x", None, None],
        ["a", "x", "x", None],
    ),
    "copies": ({"metric": "duplicateValues", "mustBeLessThan": 2}, [1, 1, 2, 3], [1, 1, 1, 3]),
    "count": ({"type": "sql", "query": SQL, "mustBe": 0}, [0, 1, 2, None], [0, 1, 2, -1]),
    "mean": (
        {"type": "sql", "query": "select avg(t.mean) from orders t", "mustBeBetween": [1, 3]},
        [1, 2, 2, 3],
        [3, 3, 3, 3],
    ),
}


def contract(folder, *objects, **others):
    path = folder / "c.odcs.yaml"
    path.write_text(HEAD + yaml.safe_dump({"schema": list(objects), **others}, sort_keys=False), "utf-8")
    return path


def states(data, rules, **options):
    return dict(ld.verificar(data, rules, **options).reglas[["regla", "estado"]].values)


@pytest.fixture
def valid(public_data):
    schema = json.loads((public_data / "odcs" / "odcs-json-schema-v3.1.0.json").read_text("utf-8"))
    return lambda text: jsonschema.validate(yaml.safe_load(text), schema)


def test_each_kind_of_requirement_passes_and_fails(engine, tmp_path):
    properties = [
        {"name": name, **({"quality": [asked]} if {"metric", "type"} & set(asked) else asked)}
        for name, (asked, _, _) in CASES.items()
    ]
    model = ld.leer_modelo(contract(tmp_path, {"name": "orders", "properties": properties}))
    good, bad = (engine.frame({name: case[side] for name, case in CASES.items()}) for side in (1, 2))
    assert set(states(good, model).values()) == {"cumple"}
    failed = {rule for rule, state in states(bad, model).items() if state == "falla"}
    assert {rule.partition("(")[2].rstrip(")").removesuffix(".a") or "key" for rule in failed} == set(CASES)


def test_several_objects_with_their_relationships(engine, tmp_path):
    pair = {"metric": "duplicateValues", "arguments": {"properties": ["who", "day"]}, "mustBeLessOrEqualTo": 1}
    orders = {
        "name": "orders",
        "properties": [
            {"name": "who", "physicalName": "c", "relationships": [{"to": "schema/p/properties/k"}]},
            {"name": "day", "logicalType": "date"},
        ],
        "quality": [{"metric": "rowCount", "mustBeGreaterThan": 2}, pair],
    }
    people = {"id": "p", "name": "people", "properties": [{"id": "k", "name": "id", "primaryKey": True}]}
    fresh = [{"property": "latency", "value": 2, "unit": "days", "element": "orders.day"}]
    path = contract(tmp_path, orders, people, slaProperties=fresh)
    data = {"orders": engine.frame({"c": [1, 1, 3], "day": ["2024-01-31"] * 3}), "people": pa.table({"id": [1, 2]})}
    found = states(data, path, fecha="2024-02-05")
    assert {rule for rule, state in found.items() if state != "cumple"} == {
        "relationship(orders.c)",
        "sla.latency(orders.day)",
    }
    alone = states(
        pd.DataFrame({"c": [1] * 3, "day": "2024-01-31"}), ld.leer_modelo(path, "orders"), fecha="2024-02-01"
    )
    assert {rule: state for rule, state in alone.items() if state != "cumple"} == {
        "relationship(c)": "no_aplicada",
        "duplicateValues": "falla",
        "schema": "no_aplicada",
    }


def test_what_is_not_enforced_is_listed_and_no_place_is_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.csv").write_text("x\n1\n")
    queries = [
        "SELECT count(*) FROM t JOIN u USING (x)",
        "SELECT count(*) FROM 'other.csv'",
        "SELECT max(soundex(x)) FROM t",
        "SELECT count(*) FROM t GROUP BY x",
        "SELECT count(*) FROM t WHERE x IN (SELECT 1)",
        "DROP TABLE t",
    ]
    checks = [
        *({"type": "sql", "query": query, "mustBe": 0} for query in queries),
        {"type": "text", "description": "Someone has read it."},
        {"type": "custom", "engine": "soda", "implementation": "x"},
        {"type": "custom", "engine": "lupa-dist", "implementation": {"referencia": "x", "en": "other.csv"}},
        {"metric": "nullValues"},
    ]
    column = {"name": "x", "requird": True, "quality": checks, "relationships": [{"to": "other.yaml#/schema/a"}]}
    verdict = ld.verificar(pd.DataFrame({"x": [1]}), contract(tmp_path, {"name": "t", "properties": [column]}))
    assert verdict.reglas["estado"].value_counts().to_dict() == {"no_aplicada": 12, "cumple": 1}
    assert "Someone has read it" in repr(verdict)
    assert "'required'" in repr(verdict)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD.replace("v3.1.0", "v2.2.2"), "3.x"),
        (HEAD + "schema: {name: t}", "'schema' must be a list"),
        (HEAD + "schema: [{name: t, properties: [{name: x, required: maybe}]}]", "'x': 'required' must be true"),
        (HEAD + "schema: [{name: t, quality: [{metric: rowCount, mustBe: many}]}]", "'mustBe' must be a number"),
        (HEAD + "schema: [{name: t, quality: [{type: text}]}]", "text: it is prose"),
    ],
)
def test_a_bad_contract_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(ld.ErrorOpcion, match=cause):
        ld.leer_modelo(tmp_path / "c.yaml")


def test_the_standards_examples(public_data):
    refused = {"database-table-sla": "no schema object", "kafka-schemaregistry": "no property"}
    paths = sorted((public_data / "odcs").glob("*.odcs.yaml"))
    assert len(paths) == 13
    for path in paths:
        if cause := refused.get(path.name.partition(".")[0]):
            with pytest.raises(ld.ErrorOpcion, match=cause):
                ld.leer_modelo(path)
        else:
            assert ld.leer_modelo(path).metricas


def test_a_written_contract_is_valid_and_gives_the_same_verdicts(valid, tmp_path):
    pd.DataFrame({"k": [1, 2]}).to_csv(tmp_path / "people.csv", index=False)
    data = pd.DataFrame(
        {"id": [1, 2, 2, 4], "a b": ["x", "NO", None, "it's"], "n": [0.5, 7, 9, None], "d": "2024-01-31"}
    )
    kinds = [
        {"no_nulo": "n"},
        {"no_nulo": "a b", "valores_nulos": ["x"]},
        {"unico": "id"},
        {"unico": [["id", "n"]]},
        {"clave": ["id", "n"]},
        {"valores": {"a b": ["NO", "it's"]}},
        {"rango": {"n": {"mayor_que": 0.5, "max": 9}}},
        {"patron": {"a b": "x|N"}},
        {"tipo": {"n": "entero"}},
        {"sql": "n > id OR `a b` = 'it''s'"},
        {"referencia": "id", "en": str(tmp_path / "people.csv"), "columnas": "k"},
        {"filas": [5, None]},
    ]
    variants = [{}, {"tolerancia": 1, "severidad": "aviso"}, {"tolerancia": "30%"}, {"donde": "id > 1"}]
    rules = [kind | variant for kind in kinds for variant in variants]
    rules += [{"agregado": "avg(n) < 6", "donde": "id > 1"}, {"frescura": {"d": "2d"}}, {"filas": [1, 4]}]
    (tmp_path / "r.yaml").write_text(yaml.safe_dump([r | {"nombre": f"r{n}"} for n, r in enumerate(rules)]))
    model = ld.leer_modelo(tmp_path / "r.yaml")
    written = ld.guardar_modelo(model, tmp_path / "c.yaml", formato_modelo="odcs")
    valid(written.read_text("utf-8"))
    before = states(data, model)
    after = states({"tabla": data, "people": tmp_path / "people.csv"}, written)
    declared = {"r0": "required(tabla.n)", "r8": "unique(tabla.id)", "r16": "primaryKey(tabla)"}
    declared |= {"r32": "logicalType(tabla.n)", "r40": "relationship(tabla)"}
    assert after == {declared.get(name, name): state for name, state in before.items()}


def test_the_commands_write_and_check_a_contract(valid, tmp_path, capsys):
    data = pd.DataFrame({"id": range(60), "canal": ["web", "no"] * 30, "monto": [None, *(n * 1.5 for n in range(59))]})
    data.to_csv(table := tmp_path / "ventas.csv", index=False)
    assert run(["proponer", str(table), "--formato-modelo", "odcs"]) == 0
    valid(text := capsys.readouterr().out)
    (tmp_path / "c.yaml").write_text(text, "utf-8")
    check = ["evaluar", str(table), "--modelo", str(tmp_path / "c.yaml"), "--objeto", "ventas"]
    assert run(check) == 0
    data.assign(monto=None).to_csv(table, index=False)
    assert run(check) == 1


def test_a_classified_property_is_masked_wherever_the_contract_or_its_copy_goes(tmp_path):
    rows = pa.table({"pay": [7711], "team": ["blue"], "home": [{"town": "Melo"}]})
    town = {"name": "town", "classification": "PII", "enum": ["x"]}
    properties = [
        {"name": "salary", "physicalName": "pay", "classification": "restricted", "enum": [1]},
        {"name": "team", "classification": "public", "enum": ["x"]},
        {"name": "home", "logicalType": "object", "properties": [town]},
    ]
    file = contract(tmp_path, {"name": "staff", "properties": properties})
    for form in ("lupa", "odcs"):
        ld.guardar_modelo(ld.leer_modelo(file), tmp_path / f"{form}.yaml", formato_modelo=form)

    def shown(result):
        text = json.dumps(result.a_json())
        return [value for value in ("7711", "blue", "Melo") if re.search(rf"\b{value}\b", text)]

    for each in (file, tmp_path / "lupa.yaml", tmp_path / "odcs.yaml"):
        assert shown(ld.verificar(rows, each)) == ["blue"]
    assert shown(ld.verificar(rows, file, columnas_no_personales="pay")) == ["7711", "blue"]
    watch = ld.vigilar(rows, tmp_path / "store", "staff", modelo=file)
    assert (shown(watch), set(watch.cobertura["columna"].dropna())) == (["blue"], {"pay", "home.town"})
