import datetime
import email
import email.policy
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pyarrow as pa
import pytest
import yaml
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from deltalake import DeltaTable, write_deltalake

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.jobs.catalogue import ejecutar_catalogo
from lupa_dist.jobs.settings import parse_settings
from lupa_dist.jobs.tables import publishing_health
from tests.jobs import loads
from tests.stores import stored
from tests.support import free_port

SECRET = "s3cr3t-value"
SCHEMA = pa.schema(
    [pa.field("id", pa.int64(), metadata={"comment": "The sale"}), ("canal", pa.string()), ("x", pa.bool_())]
)
SALES = pa.table({"id": [1, 1, 2, 3], "canal": ["web", "web", None, "app"], "x": [True] * 4}, SCHEMA)
QUICK = {"diagnosticos": ["filas_duplicadas"]}


@pytest.fixture
def inbox(monkeypatch):
    """The `correo` section of a real SMTP server that wants a login, and what it received."""
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
            return "250 OK"

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == SECRET.encode(), handled=False)

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port(), authenticator=check, auth_require_tls=False)
    server.start()
    monkeypatch.setenv("USUARIO", "lupa")
    monkeypatch.setenv("CLAVE", SECRET)
    section = {"servidor": "127.0.0.1", "puerto": server.port, "usuario_env": "USUARIO", "clave_env": "CLAVE"}
    people = {"remitente": "a@example.org", "destinatarios": "b@example.org", "copia_oculta": ["c@example.org"]}
    yield section | people, received
    server.stop()


@pytest.fixture
def web(monkeypatch):
    """A server that records a POST, and never answers a request for a file."""
    posts, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(
                (self.headers["Authorization"], json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            self.send_response(204)
            self.end_headers()

        def do_GET(self):
            over.wait()

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("GANCHO", f"{url}/{SECRET}")
        monkeypatch.setenv("TOKEN", SECRET)
        yield url, posts
        over.set()
        server.shutdown()


@pytest.fixture
def conf(tmp_path, inbox, web):
    write_deltalake(tmp_path / "ventas", SALES, description="Sales")
    sales = {"tabla": str(tmp_path / "ventas"), "frecuencia_publicacion": "Weekly", "palabras_clave": ["a", "b"]}
    notices = {"correo": inbox[0], "webhook": {"url_env": "GANCHO", "token_env": "TOKEN"}}
    return {"nombre": "noche", "almacen": str(tmp_path / "almacen"), "tablas": [sales], "opciones": QUICK, **notices}


def with_trouble(conf, slow, seconds):
    missing = {"tabla": conf["almacen"] + "-no-such.parquet", "nombre": "=perdida"}
    return conf | {"tablas": [missing, {"tabla": slow, "nombre": "lenta", "limite_segundos": seconds}, *conf["tablas"]]}


def assert_job_went_on(tmp_path, inbox, web):
    states = stored(tmp_path / "almacen", "catalogo_tablas").set_index("tabla")
    assert states["estado"].to_dict() == {"=perdida": "fallida", "lenta": "tiempo_agotado", "ventas": "perfilada"}
    assert states.loc["ventas", ["n_filas", "n_filas_duplicadas", "n_campos_documentados"]].tolist() == [4, 2, 1]
    assert states.loc["ventas", ["dias_desde_actualizacion", "descripcion"]].tolist() == [0, "Sales"]
    assert states["n_filas"].isna()["lenta"]
    ((recipients, message),) = inbox[1]
    assert (recipients, message["Subject"], message["Bcc"]) == (
        ["b@example.org", "c@example.org"],
        "FAILED: noche (1 profile error)",
        None,
    )
    assert "'=perdida,fallida" in next(message.iter_attachments()).get_payload(decode=True).decode()
    ((token, body),) = web[1]
    assert (token, body["exito"], len(body["tablas"])) == (f"Bearer {SECRET}", False, 3)
    assert all(SECRET not in stored(tmp_path / "almacen", t.name).to_csv() for t in (tmp_path / "almacen").iterdir())


def test_a_missing_table_and_a_slow_one_cost_only_themselves_on_dask(conf, tmp_path, inbox, web):
    before = psutil.Process().children()
    ejecutar_catalogo(with_trouble(conf | {"limite_segundos": 120}, f"{web[0]}/lenta.csv", 1))
    assert psutil.Process().children() == before
    assert_job_went_on(tmp_path, inbox, web)


ENDLESS = "CREATE OR REPLACE TEMP VIEW lenta AS SELECT id FROM range(0, 1000000000000, 1, 2)"


@pytest.mark.slow
def test_the_same_on_spark_where_the_slow_job_is_cancelled(spark, conf, tmp_path, inbox, web):
    # Both cores are taken until the job is cancelled, so the next table could not be profiled otherwise.
    spark.sql(ENDLESS)
    ejecutar_catalogo(with_trouble(conf, "lenta", 3))
    assert_job_went_on(tmp_path, inbox, web)
    assert not list(spark.sparkContext.statusTracker().getActiveJobsIds())


@pytest.mark.spark
@pytest.mark.slow
def test_the_same_on_spark_connect(connect_url, conf, tmp_path, inbox, web):
    program = f"""
import json, sys
from pyspark.sql import SparkSession
from lupa_dist.jobs.catalogue import ejecutar_catalogo
spark = SparkSession.builder.remote({connect_url!r}).getOrCreate()
spark.sql({ENDLESS!r})
ejecutar_catalogo(json.loads(sys.argv[1]) | {{"motor": spark}})
"""
    subprocess.run([sys.executable, "-c", program, json.dumps(with_trouble(conf, "lenta", 5))], check=True, timeout=600)
    assert_job_went_on(tmp_path, inbox, web)


def test_only_changed_tables_are_profiled_and_compaction_is_no_change(conf, tmp_path, inbox):
    dictionary = "Tabla;columna;definicio\u0301n;global\nVENTAS;Canal;Where;\n;x;;Si\u0301\n"
    (tmp_path / "diccionario.csv").write_text(dictionary, "utf-8")
    (tmp_path / "otra.csv").write_text("a,b\n1,2\n")
    os.utime(tmp_path / "otra.csv", (0, 0))
    write_deltalake(tmp_path / "ventas", SALES.slice(3), mode="append")
    conf |= {"diccionario": tmp_path / "diccionario.csv", "tablas": [*conf["tablas"], tmp_path / "otra.csv"]}
    first = ejecutar_catalogo(conf)
    sales = first.tablas.iloc[0]
    assert sales[["n_filas", "n_campos", "n_campos_numero", "n_campos_texto", "n_campos_logico"]].tolist() == [
        5,
        3,
        1,
        1,
        1,
    ]
    assert sales[["prop_filas_duplicadas", "prop_campos_documentados", "prop_campos_globales"]].tolist() == [
        0.8,
        2 / 3,
        1 / 3,
    ]
    assert first.tablas["salud_publicacion"].tolist() == ["On Time", "Unknown"]
    assert first.tablas["fecha_actualizacion"][1].year == 1970
    assert first.campos["completitud"].tolist()[:3] == [1, 0.8, 1]

    DeltaTable(tmp_path / "ventas").optimize.compact()
    later = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=10, hours=1)
    second = ejecutar_catalogo(conf | {"opciones": QUICK | {"fecha": later}})
    assert second.tablas["estado"].tolist() == ["sin_cambios"] * 2
    assert second.tablas["fecha_actualizacion"].equals(first.tablas["fecha_actualizacion"])
    assert second.tablas.iloc[0][["dias_desde_actualizacion", "salud_publicacion"]].tolist() == [10, "Delayed"]
    assert second.campos["dias_desde_actualizacion"].tolist()[:3] == [10] * 3
    assert second.campos.drop(columns="dias_desde_actualizacion").equals(
        first.campos.drop(columns="dias_desde_actualizacion")
    )

    DeltaTable(tmp_path / "ventas").delete("id = 2")
    third = ejecutar_catalogo(conf)
    assert third.tablas[["estado", "n_filas"]].to_numpy().tolist() == [["perfilada", 4], ["sin_cambios", 1]]
    assert ld.leer_perfil(conf["almacen"], "ventas").meta["corrida"] == third.tablas["corrida_perfil"][0]
    # The duplicate rows are an error of the profile, also in the run that does not make it again.
    assert [message["Subject"] for _, message in inbox[1]] == [
        "WARNING: noche (1 profile error)",
        "WARNING: noche (1 profile error, 1 delayed table)",
        "WARNING: noche (1 profile error)",
    ]


def test_the_job_leads_with_new_incidents_failed_rules_and_stale_tables(tmp_path, inbox, web, capsys):
    (tmp_path / "reglas.yaml").write_text(
        "version: 1\nentidad: t\nmetricas: [{metrica: NoNulo, atributos: [monto], condicion: resultado >= 1}]"
    )
    tables = {"quieta": {}, "rota": {"modelo": str(tmp_path / "reglas.yaml")}}
    for name in tables:
        loads.write_days(tmp_path / name, [50] * 10)

    def night(day, *flags, **more):
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(loads.job(tmp_path, tables, day, correo=inbox[0], **more)))
        return run(["catalogo", "--conf", str(tmp_path / "job.yaml"), *flags])

    assert night(9, "--fallar-en", "sospechoso") == 0
    loads.write_days(tmp_path / "rota", [50, 50], 10, null=True)
    capsys.readouterr()
    assert night(11, webhook={"url_env": "GANCHO"}) == 1
    assert [message["Subject"] for _, message in inbox[1]] == [
        "SUCCESS: noche",
        "ALERT: noche (1 new incident, 1 failed rule, 1 stale table)",
    ]
    for text in (capsys.readouterr().out, inbox[1][1][1].get_body().get_content()):
        places = [
            text.index(each) for each in ("rota: monto is null", "rota: The rule", "quieta: The load", "sin_cambios")
        ]
        assert places == sorted(places)
    ((_, body),) = web[1]
    assert (body["estado"], body["exito"], body["aprobado"]) == ("ALERT", True, False)
    assert sorted((each["tabla"], each["tipo"]) for each in body["incidentes"]) == [
        ("quieta", "carga_atrasada"),
        ("rota", "nulos"),
        ("rota", "regla"),
    ]


@pytest.mark.parametrize("motor", ["dask", pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.slow])])
def test_a_watch_that_fails_costs_only_itself(motor, request, tmp_path):
    motor = request.getfixturevalue("spark") if motor == "spark" else motor
    loads.write_days(tmp_path / "t", [50] * 9 + [5])
    own = {"mal": {"por": "fecha"}, "bien": {}, "libre": {"vigilar": False}}
    tables = {name: each | {"tabla": str(tmp_path / "t"), "nombre": name} for name, each in own.items()}
    result = ejecutar_catalogo(loads.job(tmp_path, tables, 9, motor=motor))
    assert result.tablas["estado"].tolist() == ["perfilada"] * 3
    assert result.estados[["tabla", "estado", "vigilada"]].values.tolist() == [
        ["mal", "fallida", False],
        ["bien", "error", True],
        ["libre", "ok", False],
    ]
    assert result.resumen().endswith("0 failed. 1 table could not be watched.")
    assert result.incidentes[["tabla", "tipo", "observado"]].values.tolist() == [["bien", "filas", 5]]
    assert (result.titulo, result.exito, result.aprobado) == ("FAILED: noche (1 new incident)", False, True)


def test_a_stale_table_is_no_success_and_fails_the_job_that_asks(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    os.utime(tmp_path / "t.csv", (0, 0))
    tables = [{"tabla": tmp_path / "t.csv", "frecuencia_publicacion": "Daily"}]
    result = ejecutar_catalogo({"almacen": tmp_path / "a", "tablas": tables, "vigilar": False, "fallar_en": "error"})
    assert (result.titulo, result.exito, result.aprobado) == ("ALERT: catalogo (1 stale table)", True, False)


def test_a_mail_failure_loses_no_result_and_shows_no_secret(conf, tmp_path, web, monkeypatch, capsys):
    monkeypatch.setenv("CLAVE", f"not-{SECRET}")
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(conf))
    assert run(["catalogo", "--conf", str(tmp_path / "job.yaml")]) == 3
    out, error = capsys.readouterr()
    assert "SMTPAuthenticationError" in error
    assert SECRET not in out + error
    assert stored(tmp_path / "almacen", "catalogo_tablas")["estado"].tolist() == ["perfilada"]
    assert len(web[1]) == 1


def test_an_unusable_store_is_told_by_mail(conf, inbox):
    with pytest.raises(ld.ErrorAlmacen):
        ejecutar_catalogo(conf | {"almacen": "/Volumes/a/b/c"})
    assert "Volume" in inbox[1][0][1].get_body().get_content()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tablas": [{"tabla": "t", "frecuencia": "Daily"}]}, "'tablas.1.frecuencia'. Did you mean 'frecuencia_"),
        ({"nombre": "a\nBcc: x@example.org"}, "one line"),
        ({"opciones": {"exactitu": "exacta"}}, "exactitud"),
        ({"webhook": {"url_env": "NOT_SET_ANYWHERE"}}, "environment variable"),
        ({"tablas": ["a/t.csv", "a//t.csv"]}, "twice"),
    ],
)
def test_a_wrong_configuration_is_refused_before_any_work(change, message, tmp_path):
    with pytest.raises(ld.ErrorOpcion, match=message):
        ejecutar_catalogo({"almacen": tmp_path / "almacen", "tablas": ["t.csv"]} | change)
    assert not (tmp_path / "almacen").exists()


def test_the_example_configuration_is_valid():
    example = yaml.safe_load((Path(__file__).parents[2] / "conf" / "catalogo.yaml").read_text())
    assert [entry.tabla for entry in parse_settings(example).tablas] == ["datos/clientes.parquet", "datos/ventas"]


def test_a_configuration_as_people_type_it():
    text = """
    almacen: a
    opciones:
    tablas: [{tabla: 2024, titulo: 2024}]
    correo: {servidor: s, remitente: a@example.org, destinatarios: "B <b@example.org>; c@example.org", copia_oculta: }
    """
    settings = parse_settings(yaml.safe_load(text))
    assert (settings.opciones, settings.tablas[0].tabla, settings.tablas[0].titulo) == ({}, "2024", "2024")
    assert settings.correo.destinatarios == ("b@example.org", "c@example.org")


def test_a_word_that_would_be_misread_is_told(tmp_path):
    (tmp_path / "d.csv").write_text("columna,global\nx,quizás\n", "utf-8")
    tables = [{"tabla": "t.csv", "frecuencia_publicacion": "diario"}]
    with pytest.warns(ld.AvisoLupa, match="'diaria'"), pytest.raises(ld.ErrorEntrada, match="'quizás' under global"):
        ejecutar_catalogo({"almacen": tmp_path / "a", "tablas": tables, "diccionario": tmp_path / "d.csv"})


def test_publishing_health_follows_the_frequency():
    assert [publishing_health("Daily", days) for days in (2, 3, 4, 5)] == ["On Time", "Delayed", "Delayed", "Stale"]
    assert [publishing_health(each, 999) for each in (None, "As needed", "anual")] == ["Unknown", "On Time", "Stale"]


def test_the_profile_protects_what_the_model_declares_personal(tmp_path):
    (table := tmp_path / "t.csv").write_text("team,town,n\nblue,Melo,1\nblue,Melo,2\n")
    (rules := tmp_path / "rules.yaml").write_text(
        "version: 1\nreglas: [{no_nulo: town}]\ncolumnas_personales: [town, other]"
    )
    conf = {"nombre": "n", "almacen": str(tmp_path / "store"), "tablas": [{"tabla": str(table), "modelo": str(rules)}]}

    assert ejecutar_catalogo(conf).campos["moda"].tolist() == ["blue", None, "1"]

    rules.write_text("columnas_personales: [town")
    assert ejecutar_catalogo(conf).tablas["estado"].tolist() == ["fallida"]
