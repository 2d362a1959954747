"""Whether a column holds personal data, from its name and its values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lupa_dist.columns import Counts, Field, Kind
from lupa_dist.messages import Text
from lupa_dist.results.draft import PersonalData
from lupa_dist.text.values import TextValues

_WORDS = {
    "documento_identidad": "cedula ci dni rut curp documento identificacion id_nacional pasaporte passport ssn",
    "correo": "correo email mail casilla",
    "telefono": "telefono celular movil contacto phone",
    "fecha_nacimiento": "nacimiento birth",
    "nombre": "nombre nombres apellido apellidos first_name last_name surname persona cliente paciente socio "
    "beneficiario titular funcionario usuario solicitante responsable contribuyente",
    "domicilio": "direccion domicilio calle address residencia barrio",
}
_EMAIL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_CONTENT_SHARE = 0.8


@dataclass(frozen=True)
class PrivacyRules:
    declared: Mapping[str, str | None]
    """Columns that the user says are personal, each with its class if given."""
    validators: Any
    verified_share: float
    validator_sample: int


def classify(field: Field, values: Counts, rules: PrivacyRules, *, is_date: bool = False) -> PersonalData | None:
    """`values` are those of the whole column or, past the value cap, of the row sample."""
    ascii_name = unicodedata.normalize("NFKD", field.name).encode("ascii", "ignore").decode()
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", ascii_name)).lower()
    named = next((kind for kind, all_ in _WORDS.items() if any(f"_{w}_" in f"_{words}_" for w in all_.split())), None)
    if field.name in rules.declared:
        kind = rules.declared[field.name] or named or "declarado"
        return PersonalData(kind, None, Text("personal.declarado"), "declarado", True)
    if field.kind is Kind.TEXT and len(values):
        text = TextValues(values.values).trimmed
        share = values.take(text.matching(_EMAIL, text.holding(ord("@"), ord("@")))).total / values.total
        if share >= _CONTENT_SHARE:
            return PersonalData("correo", share, Text("personal.contenido"), "alto", True)
    if named:
        return PersonalData(
            named, None, Text("personal.nombre"), "alto" if named == "documento_identidad" else "medio", True
        )
    return None
