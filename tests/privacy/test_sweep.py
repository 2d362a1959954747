"""Every public function and command, on good, ragged and unreadable input, with a search of all that it gives out."""

import inspect
import io
import sqlite3
import warnings
from contextlib import closing
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pytest
import yaml
from deltalake import write_deltalake

import lupa_dist as ld
from lupa_dist import cli
from lupa_dist.jobs import catalogue
from lupa_dist.results.shown import Shown
from tests.leaks import leaks, written
from tests.planted import BASE, WORD

PERSONAL = ["apodo", "sueldo", "lote"]
NOTES = [
    *(f"write to {WORD}@example.org", f"Write to {WORD}@example.org ", '{"card": "4111 1111 1111 1111", "n": 1}'),
    *("paid to ES91 2100 0418 4502 0005 1332", f"{'x' * 66} {WORD}.{WORD}@example.org", "4111111111111111"),
]
ROWS = pd.DataFrame(
    {
        "id": range(60),
        "apodo": [f"{WORD} {row % 7}" + " " * (row == 3) for row in range(60)],
        "sueldo": [BASE + row * 7 % 50 for row in range(60)],
        "birthDate": [f"1937-03-{1 + row % 28:02}" for row in range(60)],
        "nota": [NOTES[row // 3] if row < 18 else ("late", "on time")[row % 2] for row in range(60)],
        "canal": ["web", "app", "Web "] * 20,
    }
)
RULES = [
    {"unico": ["apodo", "nota", ["canal", "sueldo"]], "donde": f"apodo <> '{WORD} 1'"},
    {"valores": {"apodo": [f"{WORD} 1"], "nota": NOTES[:2]}},
    {"rango": {"sueldo": [BASE + 9, None], "birthDate": ["1937-03-09", None]}},
    {"patron": {"apodo": f"{WORD} 1", "nota": "late"}},
    {"sql": f"sueldo > {BASE + 9} AND canal = 'web'"},
    {"agregado": f"avg(sueldo) > {BASE} AND max(apodo) = min(nota)"},
    {"frescura": {"birthDate": "1d"}},
]


class Scene:
    """Files under folders of personal columns, and what earlier calls make of them."""

    def __init__(self, folder, damage, **options):
        self.out, self.readable, self.damage = folder / "out", str(folder / "t"), damage
        self.options = {"columnas_personales": PERSONAL, **options}
        self.out.mkdir()
        for part in range(2):
            inner = f"email={WORD}{part}%40a.org/lote={WORD} {part}"
            lines = ROWS[part::2].to_csv(index=False)
            if damage:
                lines += f"61\n62,{WORD},{BASE},1937-03-01,late,{WORD}@example.org,web\n"
            for name, text in ((f"t/{inner}/0.csv", lines), (f"cut/{inner}/0.parquet", f"PAR1{lines}")):
                (folder / name).parent.mkdir(parents=True)
                (folder / name).write_text(text)
        self.source, self.cut, self.was_read = self.readable, str(folder / "cut"), False
        self.delta, self.database = str(folder / "delta"), folder / "t.db"
        write_deltalake(self.delta, pa.Table.from_pandas(ROWS.assign(lote=WORD)))
        with closing(sqlite3.connect(self.database)) as connection:
            ROWS.assign(lote=WORD, nota=NOTES[0] if damage else ROWS["nota"]).to_sql("t", connection, index=False)
        (folder / "cut" / "_t.db").write_bytes(self.database.read_bytes()[:5000])

    @property
    def data(self):
        self.was_read = True
        return self.source

    @property
    def url(self):
        return f"sqlite:///{self.database if self.data == self.readable else self.cut + '/_t.db'}"

    def inputs(self):
        """On damaged input, what reads the files runs again on some that cannot be read at all."""
        self.source, self.was_read = self.readable, False
        yield
        if self.damage and self.was_read:
            self.source = self.cut
            yield

    def on_data(self, function, *arguments, **keywords):
        return function(self.data, *arguments, **self.options, **keywords)

    def file(self, name):
        return str(self.out / name)

    @cached_property
    def profile(self):
        return ld.perfilar(self.readable, clave="id", **self.options)

    @cached_property
    def store(self):
        for where in ("id < 9", f"apodo <> '{WORD}'"):
            ld.perfilar(self.readable, donde=where, nombre="t", almacen=self.file("store"), **self.options)
        return self.file("store")

    @cached_property
    def model(self):
        core, known = ld.metricas_nucleo(), ld.referencial(pd.DataFrame({"nota": [NOTES[0] + "."]}), "nota")
        aged = ld.vigencia("birthDate", fecha_ultimo_cambio="1970-01-01")
        return ld.modelo(
            core["NoNulo"]()("t", "nota"),
            core["ErrorEstandar"]()("t", "sueldo"),
            core["Escala"](escala=ld.escala(1))("t", "sueldo"),
            core["DesactualizacionPorFecha"](vigencia=aged)("t", "birthDate"),
            ld.metricas_referencial()["CorrectitudSemFuerte"]()("t", "nota", referencial=known),
        )

    @cached_property
    def measured(self):
        return ld.medir(self.model, self.readable, **self.options)

    @cached_property
    def evaluated(self):
        return ld.evaluar(self.measured, ld.perfil_evaluacion("p", ld.regla_evaluacion("r", "resultado >= 1")))

    @cached_property
    def history(self):
        return ld.historico_calidad(self.evaluated)

    @cached_property
    def plan(self):
        return ld.planificar_limpieza(self.profile, self.readable)

    @cached_property
    def proposal(self):
        return ld.proponer_modelo(self.profile, self.readable, conservar_lo_sano=True)

    @cached_property
    def model_file(self):
        return str(ld.guardar_modelo(ld.modelo_desde_propuesta(self.proposal), self.file("model.yaml")))

    @cached_property
    def analysis(self):
        return ld.analizar(self.readable, conservar_datos=True, conservar_detalle_medicion=True, **self.options)

    @cached_property
    def from_database(self):
        return ld.perfilar_dbi(f"sqlite:///{self.database}", "t", **self.options)

    @property
    def collection(self):
        return ld.coleccion(tablas={"a": self.data, "b": self.delta})

    @property
    def job(self):
        tables = [{"tabla": self.data}, {"tabla": self.delta}, {"tabla": f"{self.data}/email={WORD}0%40a.org"}]
        return {"almacen": self.file("job"), "incremental": True, "opciones": self.options, "tablas": tables}

    @property
    def job_file(self):
        (file := self.out.parent / "job.yaml").write_text(yaml.safe_dump(self.job))
        return str(file)

    def watched(self):
        """Both segments vanish or change on the last day."""
        days = [ROWS.assign(lote=WORD, dia=pd.Timestamp(2026, 1, day)) for day in range(1, 9)]
        days[-1] = days[-1].assign(apodo=WORD.upper(), nota=NOTES[0], sueldo=BASE * 100, id=None)
        options = {"nombre": "w", "por": "dia", "segmentos": ["apodo", "nota"], **self.options}
        return ld.vigilar(pd.concat(days), self.file("watch"), **options)

    def finding(self):
        return self.profile.hallazgos.query("tipo_hallazgo == 'espacios_sobrantes'")["id_hallazgo"].iloc[0]

    def cleaned(self):
        result = ld.aplicar(self.plan.copiar(), self.data, permitir_lineas_ilegibles=True)
        return [result.registro, result.plan_aplicado, result.meta, result.cambios()]

    def deduplicated(self):
        search = {"columnas": "nota", "clave": "apodo", "donde": f"apodo <> '{WORD}'"}
        plan = self.plan.copiar().desactivar().agregar("conservar_mas_completa_aproximada", **search)
        result = ld.aplicar(plan, self.data, permitir_eliminacion=True, permitir_lineas_ilegibles=True)
        return [result.registro, result.plan.grupos, result.plan.guardar(self.file("groups.yaml"))]

    def guided(self):
        asked = []
        return [ld.guiar_limpieza(self.plan.copiar(), self.data, selector=asked.append), asked]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def own_rows(_):
    """They are documented as unmasked, so only errors and notices are searched."""


ON_DATA = """
analizar_tiempo clasificar_variables detectar_asociaciones detectar_claves detectar_dependencias distribucion_valores
planificar_perfil sugerir_clave
"""
ON_A_COLUMN = "descubrir_patrones detectar_formatos_fecha inferir_tipo"
ON_PAIRS = "detectar_duplicados_aproximados estimar_costo grupos_duplicados pares_duplicados"
ON_A_PROFILE = "cobertura cobertura_analisis columnas hallazgos n_filas"
ON_A_STORE = "compactar_almacen detectar_anomalias historico_metricas leer_perfil listar_corridas"
VALIDATORS = [name for name in ld.__all__ if name.startswith("validar_")]

RECIPES = {
    **dict.fromkeys(ON_DATA.split(), lambda f, s: s.on_data(f)),
    **dict.fromkeys(ON_A_COLUMN.split(), lambda f, s: [s.on_data(f, columna=name) for name in ("nota", "apodo")]),
    **dict.fromkeys(ON_PAIRS.split(), lambda f, s: s.on_data(f, ["nota"], max_resultados=400)),
    **dict.fromkeys(ON_A_PROFILE.split(), lambda f, s: f(s.profile)),
    **dict.fromkeys(ON_A_STORE.split(), lambda f, s: f(s.store)),
    **dict.fromkeys(VALIDATORS, lambda f, s: f(ROWS["nota"]).tolist()),
    **dict.fromkeys(["perfilar_dbi", "plan_perfilado_dbi"], lambda f, s: f(s.url, "t", **s.options)),
    "tabla_dbi": lambda f, s: ld.perfilar(f(s.url, "t"), **s.options),
    "elegir_clave": lambda f, s: s.on_data(f),
    "sql_perfil": lambda f, s: f(s.from_database),
    "perfilar": lambda f, s: [
        s.on_data(f, clave="nota", por="nota", valores_nulos={"apodo": [f"{WORD} 1"], "nota": NOTES[:1]}),
        *(f(s.delta, almacen=s.file("states"), incremental=True, **s.options) for _ in range(2)),
    ],
    "perfilar_por": lambda f, s: s.on_data(f, "nota", min_filas=20),
    "analizar": lambda f, s: s.analysis if s.data == s.readable else s.on_data(f),
    "guardar_analisis": lambda f, s: f(s.analysis, s.file("analyses")),
    "leer_analisis": lambda f, s: f(ld.guardar_analisis(s.analysis, s.file("analysis.json.xz"))),
    "reportar": lambda f, s: f(s.profile, s.plan, archivo=s.file("report.html")),
    "detectar_relaciones": lambda f, s: s.on_data(f, s.delta),
    "detectar_discordancias": lambda f, s: s.on_data(f, ld.senal_redundante(["nota", "canal"]), max_ejemplos=40),
    "celdas_sospechosas": lambda f, s: f(s.profile, s.data, clave="nota"),
    "filas_afectadas": lambda f, s: own_rows(f(s.profile, s.data, s.finding())),
    "comparar_perfiles": lambda f, s: f(ld.leer_perfil(s.store), s.on_data(ld.perfilar, donde="id > 9")),
    "comparar_equivalencia": lambda f, s: f(ld.leer_perfil(s.store), s.profile, 0),
    "coleccion": lambda f, s: s.collection,
    "perfilar_coleccion": lambda f, s: f(s.collection, conservar_perfiles=True, **s.options),
    "relaciones_coleccion": lambda f, s: f(s.collection, [("a", "b")], **s.options),
    "estimar_costo_coleccion": lambda f, s: f(s.collection, **s.options),
    "vigilar": lambda f, s: [s.on_data(f, s.file("watch"), segmentos="apodo", clave="sueldo"), s.watched()],
    "aceptar_incidente": lambda f, s: f(s.file("watch"), s.watched().abiertos["id_incidente"].iloc[0], NOTES[0]),
    "ejecutar_catalogo": lambda f, s: f(s.job),
    "planificar_limpieza": lambda f, s: f(s.profile, s.data),
    "leer_plan": lambda f, s: f(
        s.plan.copiar()
        .agregar("convertir_segun_diccionario", "nota", diccionario={NOTES[1]: NOTES[0]})
        .guardar(s.file("plan.yaml"))
    ),
    "guiar_limpieza": lambda f, s: s.guided(),
    "aplicar": lambda f, s: [s.cleaned(), s.deduplicated()],
    "proponer_modelo": lambda f, s: f(s.profile, s.data),
    "modelo_desde_propuesta": lambda f, s: f(s.proposal),
    "guardar_modelo": lambda f, s: s.model_file,
    "leer_modelo": lambda f, s: f(s.model_file),
    "referencial": lambda f, s: repr(f(s.data, "id")),
    "medir": lambda f, s: [m := f(s.model, s.data, **s.options), m.detalle(clave=["apodo", "nota"])],
    "separar_filas": lambda f, s: own_rows(f(ld.modelo(s.model.metricas[0]), s.data, **s.options)),
    "verificar": lambda f, s: [
        s.on_data(f, RULES, donde=f"apodo <> '{WORD}'", almacen=s.file("verdicts"), nombre="t"),
        s.on_data(f, RULES),
    ],
    "agregar": lambda f, s: f(s.measured.filtrar("NoNulo"), "atributo"),
    "evaluar": lambda f, s: s.evaluated,
    "comparar_evaluaciones": lambda f, s: f(s.evaluated, s.evaluated),
    "tablero_calidad": lambda f, s: f(s.measured),
    "indice_calidad": lambda f, s: f(s.measured.filtrar("NoNulo"), {"Completitud": 1}),
    "historico_calidad": lambda f, s: f(s.measured, s.evaluated),
    "acumular_historico": lambda f, s: f(s.history, s.evaluated),
    "detectar_deriva_calidad": lambda f, s: f(s.history),
    "guardar_historico": lambda f, s: f(s.history, s.file("histories"), nombre="t"),
    "leer_historico": lambda f, s: f(ld.guardar_historico(s.history, s.file("history.parquet"))),
}
NO_DATA = """
catalogo_agesic datos_ejemplo diagnosticar escala especializar estadisticos_estimacion granularidades instanciar
marco_agesic marco_calidad marco_cepal marco_iso25012 medicion_desde_estimaciones metrica metricas_nucleo
metricas_referencial modelo normalizacion organizacion pack_validadores perfil_evaluacion perfiles_madurez
propiedades_metrica propiedades_regla regla_evaluacion requisitos_motor senal_redundante tabla_portal
transiciones_granularidad validadores_internacionales validadores_uruguay vigencia
"""
"""They take declarations alone. `tabla_portal` names a dataset, whose rows reach a result through `perfilar`."""

DECLARED = ("--columnas-personales", ",".join(PERSONAL))
COMMANDS = {
    "perfilar": lambda s: [s.data, *DECLARED, "--html", s.file("cli.html"), "--fallar-en", "sospechoso", "--todo"],
    "analizar": lambda s: [s.data, *DECLARED, "--json"],
    "duplicados": lambda s: [s.data, *DECLARED, "--columnas", "nota"],
    "proponer": lambda s: [s.data, *DECLARED],
    "evaluar": lambda s: [s.data, *DECLARED, "--modelo", s.model_file, "--junit", s.file("junit.xml")],
    "limpiar": lambda s: [s.data, *DECLARED, "--plan", s.file("cli.yaml"), "--todo"],
    "catalogo": lambda s: ["--conf", s.job_file, "--forzar"],
    "comparar": lambda s: [s.store],
    "historico": lambda s: [s.store, "--columna", "nota", "--columna", "sueldo"],
    "vigilar": lambda s: [s.data, *DECLARED, "--almacen", s.file("cli-watch"), "--html", s.file("watch.html")],
    "aceptar": lambda s: [s.file("watch"), s.watched().abiertos["id_incidente"].iloc[0], "--motivo", "known"],
    "compactar": lambda s: [s.store],
}
COMMANDS_WITHOUT_DATA = ("diagnosticar", "ejemplo")

PUBLIC = {name: getattr(ld, name) for name in ld.__all__} | {
    name: each for name, each in vars(catalogue).items() if getattr(each, "__module__", "") == catalogue.__name__
}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each) and name[0] != "_"}


@pytest.fixture(scope="module", params=[False, True], ids=["good", "damaged"])
def scene(request, tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("sweep"), request.param)


def in_full(result):
    """With lazy frames computed, and with the page of whatever has one."""
    if isinstance(result, list):
        return [in_full(each) for each in result]
    if isinstance(result, ld.Analisis):
        return [result, result._repr_html_(), in_full([result.datos, result.detalle_medicion])]
    if isinstance(result, Shown):
        return [result, result._repr_html_()]
    collect = getattr(type(result), "compute", None) or getattr(type(result), "toPandas", None)
    return collect(result) if collect else result


def given_out(scene, call, capfd):
    """A call may fail only on damaged input, so that a recipe that is wrong cannot pass."""
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        try:
            result = in_full(call())
        except ld.ErrorLupa as error:
            if not scene.damage:
                raise
            result = error
    return [result, [str(notice.message) for notice in notices], *capfd.readouterr()]


def test_nothing_public_is_left_out():
    assert sorted(FUNCTIONS) == sorted([*RECIPES, *NO_DATA.split()])
    assert not any({"datos", "perfil"} & set(inspect.signature(FUNCTIONS[name]).parameters) for name in NO_DATA.split())
    assert sorted(cli.app.list_commands(None)) == sorted([*COMMANDS, *COMMANDS_WITHOUT_DATA])


@pytest.mark.parametrize("name", RECIPES)
def test_a_function(scene, name, capfd, monkeypatch):
    monkeypatch.setattr("sys.stdin", Terminal("1\n" * 2))
    for _ in scene.inputs():
        assert leaks(given_out(scene, lambda: RECIPES[name](FUNCTIONS[name], scene), capfd)) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command(scene, name, capfd):
    for _ in scene.inputs():
        status, *said = given_out(scene, lambda: cli.run([name, *COMMANDS[name](scene)]), capfd)
        assert status in (0, 1) or scene.damage, said
        assert leaks(said) == []


def test_the_files_and_stores_that_they_wrote(scene):
    assert scene.store
    assert leaks(written(scene.out)) == []


def test_the_search_finds_each_mark_with_protection_off(tmp_path):
    scene = Scene(tmp_path, False, proteger_datos_personales=False)
    ld.perfilar(scene.delta, almacen=scene.file("states"), incremental=True, **scene.options)
    for found in map(str, (leaks(scene.profile), leaks(written(scene.out)))):
        assert all(mark in found for mark in (f"{WORD}@", "4111 1111", "ES91", "1937-03"))


def test_a_report_and_a_saved_analysis_mask_what_was_made_with_protection_off(tmp_path):
    scene = Scene(tmp_path, True, proteger_datos_personales=False)
    with warnings.catch_warnings(action="ignore"):
        ld.reportar(scene.profile, scene.on_data(ld.verificar, RULES), archivo=scene.file("report.html"))
        ld.guardar_analisis(scene.analysis, scene.file("analysis.json.xz"))
    assert leaks(written(scene.out)) == []


def test_on_spark(spark, tmp_path, capfd):
    scene = Scene(tmp_path, True, motor=spark)
    calls = [
        lambda: scene.on_data(ld.perfilar, clave="nota"),
        lambda: scene.on_data(ld.descubrir_patrones, columna="nota"),
        lambda: ld.medir(ld.modelo(*scene.model.metricas[:3]), scene.data, **scene.options).detalle(clave="nota"),
    ]
    for _ in scene.inputs():
        assert leaks([given_out(scene, call, capfd)[:2] for call in calls]) == []
