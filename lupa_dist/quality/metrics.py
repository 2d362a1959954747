"""Metrics in their three stages: generic, specific (with properties) and instantiated (bound to columns)."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lupa_dist.errors import ErrorOpcion, did_you_mean
from lupa_dist.quality.declarations import Referencial
from lupa_dist.quality.granularity import LEVELS
from lupa_dist.quality.short_rules import ShortRule
from lupa_dist.quality.words import a_name, no_repeats, one_of

if TYPE_CHECKING:
    from lupa_dist.quality.builtin.base import Builtin
    from lupa_dist.quality.frameworks import Marco
    from lupa_dist.quality.rules import PerfilEvaluacion

SHARES = ("booleano", "real")
RESULT_TYPES = (*SHARES, "numero_real", "entero", "duracion")
Method = Callable[[Mapping[str, Any], "MetricaInstanciada"], Any]


@dataclass(frozen=True, eq=False)
class Metrica:
    """A generic metric. Calling it gives it properties."""

    nombre: str
    semantica: str
    granularidad: str
    tipo_resultado: str
    orientacion: str
    propiedades: tuple[str, ...] = ()
    dimension: str | None = None
    factor: str | None = None
    metodo: Method | None = None
    validar_propiedades: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None
    builtin: type[Builtin] | None = None

    def __post_init__(self) -> None:
        a_name(self.nombre, "nombre")
        a_name(self.semantica, "semantica")
        one_of(self.granularidad, LEVELS, "granularidad")
        one_of(self.tipo_resultado, RESULT_TYPES, "tipo_resultado")
        one_of(self.orientacion, ("conformidad", "defecto", "no_aplica"), "orientacion")
        no_repeats(self.propiedades, "The property")
        if self.tipo_resultado == "booleano" and self.orientacion == "no_aplica":
            raise ErrorOpcion("Option 'orientacion': a boolean metric is 'conformidad' or 'defecto'.")
        if self.tipo_resultado not in SHARES and self.orientacion != "no_aplica":
            raise ErrorOpcion(f"Option 'orientacion': a result of type {self.tipo_resultado!r} takes 'no_aplica'.")
        for option in ("metodo", "validar_propiedades"):
            if getattr(self, option) is not None and not callable(getattr(self, option)):
                raise ErrorOpcion(f"Option {option!r}: give a function.")

    def __call__(self, nombre_especifico: str | None = None, **propiedades: Any) -> MetricaEspecifica:
        name = self.nombre if nombre_especifico is None else a_name(nombre_especifico, "nombre_especifico")
        for key in propiedades:
            if key not in self.propiedades:
                advice = did_you_mean(key, self.propiedades) if self.propiedades else "It takes none."
                raise ErrorOpcion(f"{self.nombre} has no property {key!r}. {advice}")
        if self.builtin:
            return MetricaEspecifica(self, name, dict(self.builtin.parse(propiedades)), tuple(propiedades))
        checked = self.validar_propiedades(dict(propiedades)) if self.validar_propiedades else propiedades
        if not isinstance(checked, Mapping):
            raise ErrorOpcion("Option 'validar_propiedades': the function must return the mapping of properties.")
        absent = [key for key in self.propiedades if key not in checked]
        if absent and not self.validar_propiedades:
            raise ErrorOpcion(f"{self.nombre} needs the property {absent[0]!r}.")
        return MetricaEspecifica(self, name, dict(checked), tuple(propiedades))

    def __repr__(self) -> str:
        return f"Metrica({self.nombre!r}: {self.granularidad}, {self.tipo_resultado}, {self.orientacion})"


@dataclass(frozen=True, eq=False)
class MetricaEspecifica:
    """A metric with its properties. Calling it binds it to a table and columns."""

    metrica: Metrica
    nombre: str
    propiedades: Mapping[str, Any]
    given: tuple[str, ...]
    """The properties that are not defaults."""

    def __call__(
        self,
        entidad: Any,
        atributos: Any = (),
        nombre_instancia: str | None = None,
        metodo: Method | None = None,
        referencial: Referencial | None = None,
    ) -> MetricaInstanciada:
        tables, columns = _names(entidad, "entidad"), _names(atributos, "atributos")
        if not tables:
            raise ErrorOpcion("Option 'entidad': name the table.")
        if referencial is not None and not isinstance(referencial, Referencial):
            raise ErrorOpcion("Option 'referencial': give the result of referencial(...).")
        method = self.metrica.metodo if metodo is None else metodo
        if not callable(method) and (method is not None or not self.metrica.builtin):
            raise ErrorOpcion(f"{self.nombre} has no method: give a function as 'metodo'.")
        name = f"{self.nombre}@{'+'.join(tables)}{'.' * bool(columns)}{'+'.join(columns)}"
        name = name if nombre_instancia is None else a_name(nombre_instancia, "nombre_instancia")
        instance = MetricaInstanciada(self, name, tables, columns, method, referencial)
        if method is None and (problem := instance.builtin.misfit(instance)):
            raise ErrorOpcion(f"{self.metrica.nombre} {problem}.")
        return instance

    def __repr__(self) -> str:
        return f"MetricaEspecifica({self.nombre!r}: {', '.join(self.given) or 'no properties'})"


@dataclass(frozen=True, eq=False)
class MetricaInstanciada:
    """A metric bound to tables and columns."""

    especifica: MetricaEspecifica
    nombre: str
    entidades: tuple[str, ...]
    atributos: tuple[str, ...]
    metodo: Method | None = None
    referencial: Referencial | None = None
    short: ShortRule | None = None
    """The short rule that it measures."""

    @property
    def metrica(self) -> Metrica:
        return self.especifica.metrica

    @property
    def propiedades(self) -> Mapping[str, Any]:
        return self.especifica.propiedades

    @property
    def entidad(self) -> str:
        """The table that is measured: of a parent and a child, the child."""
        return self.entidades[-1]

    @property
    def measured_columns(self) -> tuple[str, ...]:
        is_relation = self.metodo is None and len(self.entidades) == 2
        return self.atributos[len(self.atributos) // 2 :] if is_relation else self.atributos

    @property
    def builtin(self) -> Builtin:
        assert self.metrica.builtin is not None
        return self.metrica.builtin.model_construct(**self.propiedades)

    def __repr__(self) -> str:
        return f"MetricaInstanciada({self.nombre!r})"


@dataclass(frozen=True, eq=False)
class Modelo:
    """The metrics to measure. One read from a file also has its rules, in `perfil`, and where its other tables are."""

    metricas: tuple[MetricaInstanciada, ...]
    marco: Marco | None = None
    perfil: PerfilEvaluacion | None = None
    tablas: Mapping[str, Any] = field(default_factory=dict)
    reglas: tuple[Mapping[str, Any], ...] = ()
    """The short rules that it was made from, as they were written."""
    columnas_personales: tuple[str, ...] = ()
    """The columns that its file declares personal. A call protects them beside its own."""

    def __post_init__(self) -> None:
        if not self.metricas or not all(isinstance(each, MetricaInstanciada) for each in self.metricas):
            raise ErrorOpcion("A model takes one or more instantiated metrics: see instanciar.")
        no_repeats((each.nombre for each in self.metricas), "The instance")
        for each in self.metricas:
            pair = (each.metrica.dimension, each.metrica.factor)
            if self.marco and pair not in self.marco.pairs:
                raise ErrorOpcion(f"{each.nombre}: the framework {self.marco.nombre!r} has no factor {pair!r}.")

    @property
    def entidades(self) -> list[str]:
        """The tables that it names; first those that it measures."""
        measured = [each.entidad for each in self.metricas]
        return list(dict.fromkeys([*measured, *(name for each in self.metricas for name in each.entidades)]))

    def __repr__(self) -> str:
        return f"Modelo({len(self.metricas)} metrics on {', '.join(self.entidades)})"


def _names(value: Any, option: str) -> tuple[str, ...]:
    if isinstance(value, str | int):
        return (str(value),)
    if hasattr(value, "columns") or not hasattr(value, "__iter__"):
        raise ErrorOpcion(f"Option {option!r}: give a name or a list of names.")
    return tuple(name for each in value for name in _names(each, option))
