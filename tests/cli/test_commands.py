"""The command line, and the message catalogue behind its prose."""

import json
import os
import string
import subprocess
import sys
from pathlib import Path

import pytest

import lupa_dist as ld
from lupa_dist.cli import run
from lupa_dist.messages import LANGUAGES, catalogue

ROOT = Path(__file__).parents[2]


@pytest.fixture
def orders(tmp_path):
    ld.datos_ejemplo().to_csv(tmp_path / "pedidos.csv", index=False)
    return str(tmp_path / "pedidos.csv")


def test_json_is_one_object_and_flags_win_over_the_file(orders, tmp_path, capsys):
    (tmp_path / "conf.yaml").write_text("columnas: [canal, importe]\nidioma: en\n")
    assert (
        run(["perfilar", orders, "--json", "--progreso", "--conf", str(tmp_path / "conf.yaml"), "--idioma", "es"]) == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["general", "columnas", "metricas", "hallazgos", "cobertura_diagnosticos", "meta"]
    assert ([row["columna"] for row in printed["columnas"]], printed["meta"]["idioma"]) == (["canal", "importe"], "es")


def test_the_summary_has_the_worst_first_marks_estimates_and_lists_what_did_not_run(orders, capsys):
    assert run(["perfilar", orders, "--max-valores-exactos", "50", "--muestra", "100"]) == 0
    text = capsys.readouterr().out
    assert text.index("formatos_fecha_mixtos") < text.index("espacios_sobrantes") < text.index("Not checked")
    assert "~" in next(line for line in text.splitlines() if line.startswith("importe"))
    assert "past the value cap" in text.partition("Not checked")[2]
    assert "example.org" not in text


def test_names_and_values_stay_text_on_a_terminal(tmp_path, capsys):
    (tmp_path / "x.csv").write_text("[bold]a\x1b[2J,b\n[/red] ,1\nz,2\n")
    assert run(["perfilar", str(tmp_path / "x.csv")]) == 0
    text = capsys.readouterr().out
    assert "[bold]a\\x1b[2J" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["perfilar", "no/such/table.parquet"], "does not exist"),
        (["perfilar", "{}", "--exactitu", "exacta"], "--exactitud"),
        (["perfilar", "{}", "--nucleos", "many"], "nucleos"),
        (["perfilar", "{}", "--conf", "{}"], "keys and values"),
        (["perfilr", "{}"], "Did you mean 'perfilar'"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(arguments, cause, orders, capsys):
    assert run([word.format(orders) for word in arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


def test_the_example_configuration_works(orders):
    assert run(["perfilar", orders, "--conf", str(ROOT / "conf" / "perfil.yaml")]) == 0


def test_a_scheduler_address_and_a_spill_folder(orders, cluster, tmp_path, capsys):
    assert run(["perfilar", orders, "--json", "--planificador", cluster.scheduler.address]) == 0
    assert run(["perfilar", orders, "--json", "--nucleos", "1", "--carpeta-temporal", str(tmp_path / "spill")]) == 0
    remote, local = map(json.loads, capsys.readouterr().out.splitlines())
    assert remote["hallazgos"] == local["hallazgos"]
    assert list((tmp_path / "spill").iterdir()) == []


def command(*arguments, **environment):
    base = {key: value for key, value in os.environ.items() if key != "JAVA_HOME"}
    return subprocess.run([sys.executable, *arguments], env=base | environment, capture_output=True, text=True)


def test_a_memory_limit_needs_no_java_and_spark_names_the_remedy(orders):
    limited = command("-m", "lupa_dist", "perfilar", orders, "--json", "--limite-memoria", "2GB", PATH="")
    assert (limited.returncode, json.loads(limited.stdout)["general"]["filas"]) == (0, 402)
    on_spark = command("-m", "lupa_dist", "perfilar", orders, "--motor", "spark", PATH="")
    assert on_spark.returncode == 2
    assert "Install Java" in on_spark.stderr


def test_a_missing_extra_names_the_remedy(orders, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    assert run(["perfilar", orders, "--motor", "spark"]) == 2
    assert 'pip install ".[spark]"' in capsys.readouterr().err


def test_help_loads_no_engine():
    code = "import sys; from lupa_dist.cli import run; run(['--help']); print({'dask', 'pyspark'} & set(sys.modules))"
    assert command("-c", code).stdout.endswith("set()\n")


def test_every_message_has_both_languages_with_the_same_parameters():
    for key, entry in catalogue().items():
        assert set(entry) == set(LANGUAGES), key
        english, spanish = (
            {name for _, name, _, _ in string.Formatter().parse(entry[code]) if name} for code in LANGUAGES
        )
        assert english == spanish, key


def test_the_gate_fails_on_errors_that_were_not_accepted(orders, tmp_path, capsys):
    look = ["perfilar", orders, "--diagnosticos", "filas_duplicadas", "--fallar-en", "Error"]
    assert run(look) == 1
    assert "filas_duplicadas" in capsys.readouterr().err
    (tmp_path / "conf.yaml").write_text("aceptados: [{tipo_hallazgo: filas_duplicadas, motivo: known}]")
    assert run([*look, "--conf", str(tmp_path / "conf.yaml")]) == 0
    assert "filas_duplicadas (accepted)" in capsys.readouterr().out


def test_a_notebook_gets_a_progress_bar_and_the_report():
    from jupyter_client.manager import start_new_kernel

    manager, kernel = start_new_kernel()
    shown = []
    try:
        code = "import lupa_dist as ld; ld.perfilar(ld.datos_ejemplo())"
        kernel.execute_interactive(code, output_hook=lambda message: shown.append(message["content"].get("data", {})))
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    *bars, cleared, result = (data["text/html"] for data in shown if data)
    assert "<label>Pass 1 <progress></progress></label>" in bars
    assert (cleared, result[:7]) == ("", "<iframe")


def test_a_list_flag_that_is_repeated_keeps_every_item(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("a,b,c\nx,y,z\nu,v,w\n")
    flags = ["--columnas-personales", "a", "--columnas-personales", "{b: nombre}", "--json"]
    assert run(["perfilar", str(tmp_path / "t.csv"), *flags]) == 0
    assert [each["dato_personal_protegido"] for each in json.loads(capsys.readouterr().out)["columnas"]] == [
        True,
        True,
        False,
    ]
