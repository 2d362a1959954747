"""What a column's name says of its content, in Spanish and English."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CLASSES = {
    "documento_identidad": _set(
        "cedula ci dni nie nif rut curp rfc cuit cuil cpf documento identificacion identidad id_nacional pasaporte "
        "passport ssn nino national_id national_insurance social_security seguridad_social tax_id taxpayer_id id_card "
        "identity_card identity_number id_number driver_license drivers_license driving_licence licencia_conducir "
        "nro_doc num_doc numero_doc"
    ),
    "correo": _set("correo email mail casilla"),
    "telefono": _set("telefono tel celular cel movil contacto phone telephone cellphone mobile fax whatsapp msisdn"),
    "tarjeta": _set("tarjeta credit_card debit_card card_number card_no card_num cc_number cc_num cvv cvc"),
    "cuenta_bancaria": _set("iban cbu clabe cuenta_bancaria numero_cuenta nro_cuenta bank_account account_number"),
    "credencial": _set("password passwd contrasena api_key access_token secret"),
    "direccion_ip": _set("ip ipv"),
    "fecha_nacimiento": _set("nacimiento nac fnac birth birthday born dob"),
    "fecha_fallecimiento": _set("fallecimiento defuncion deceso muerte death died deceased dod"),
    "nombre": _set(
        "apellido surname forename nickname username login first_name last_name full_name given_name middle_name "
        "family_name maiden_name fname lname nombre_completo primer_nombre segundo_nombre"
    ),
    "domicilio": _set("direccion domicilio calle address addr street residencia barrio"),
}
_NAME = _set("nombre name")
_PEOPLE = _set(
    "persona cliente paciente socio beneficiario titular funcionario usuario solicitante responsable contribuyente "
    "empleado alumno estudiante docente medico madre padre conyuge tutor vendedor comprador propietario conductor "
    "pasajero afiliado autor destinatario remitente person customer client patient member beneficiary holder "
    "cardholder employee user applicant taxpayer student teacher doctor mother father spouse guardian buyer seller "
    "owner driver passenger guest author recipient sender manager contact"
)
_THINGS = _set(
    "producto articulo empresa compania organizacion marca modelo archivo tabla columna campo categoria ciudad pais "
    "departamento provincia localidad region zona sucursal tienda proyecto programa curso materia servicio evento "
    "escuela institucion organismo banco moneda unidad estacion viento equipo tramite rubro mes dia "
    "product item article company organization organisation business brand model file table column field category "
    "city country county state department dept province nation zone area branch store shop project program course "
    "service event school hospital bank currency unit station wind team host server app application device campaign "
    "plan job task role metric measure variable sensor tag page site domain database schema index package class "
    "group channel warehouse airport airline route drug species game track album movie book month day part vendor "
    "supplier merchant color memory web dataset feature"
)
_ATTRIBUTES = _set(
    "tipo clase estado tiene es cantidad cant total tasa monto importe saldo precio costo valor verificado valido "
    "largo medio canal motivo causa emisor type kind status flag has is count rate ratio amount balance price cost fee "
    "limit verified valid confirmed length opt consent enabled method reason cause provider carrier issuer segment "
    "segmento tier level nivel score rating age edad sexo gender genero agent source origen subject comment "
    "comentario note nota review feedback language idioma lower upper low high sent opened usage weight peso "
    "os model modelo brand marca version revenue domain dominio"
)
_KEYS = _set("id uuid guid key sk fk pk ref codigo cod code clave zip zipcode postcode")
_WHEN = _set("fecha fec f date dt datetime time timestamp at on anio ano year mes month dia day")
_FILLERS = _set("de del la el y of the s txt str")
_PLACES = _set("lugar place")
_OTHERS = _set("first last full given middle family maiden number numero nro num no card credit home work cell")
_KNOWN = _NAME.union(_PEOPLE, _THINGS, _KEYS, _WHEN, _PLACES, _OTHERS, _ATTRIBUTES, *_CLASSES.values())
_SHORTEST_PART = 3
_WRITTEN_WITH_DIGITS = ("documento_identidad", "telefono", "tarjeta", "cuenta_bancaria")


@dataclass(frozen=True)
class Hint:
    kind: str
    needs: Literal["nothing", "text", "dates", "variety", "names", "digits"] = "nothing"
    """What the values must show for the hint to hold."""


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """The lower-case ASCII words of a name.

    >>> words_of("clienteTeléfono2"), words_of("FECHANACIMIENTO"), words_of("emails")
    (('cliente', 'telefono'), ('fecha', 'nacimiento'), ('email',))
    """
    unmarked = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", unmarked)
    return tuple(part for word in words for part in _known_parts(word.lower()))


def _known_parts(word: str) -> tuple[str, ...]:
    for form in (word, word.removesuffix("s"), word.removesuffix("es")):
        if form in _KNOWN and (form == word or len(form) > _SHORTEST_PART):
            return (form,)
    for cut in range(_SHORTEST_PART, len(word) - 1):
        if word[:cut] in _KNOWN and word[cut:] in _KNOWN:
            return word[:cut], word[cut:]
    return (word,)


def names_a_key(name: str) -> bool:
    return not _KEYS.isdisjoint(words_of(name))


def names_a_thing(name: str) -> bool:
    words = words_of(name)
    return not _THINGS.isdisjoint(words) and _PEOPLE.isdisjoint(words)


def names_something_else(name: str) -> bool:
    """Whether the name is that of a thing, a measure, a key or a date."""
    return any(word in group for word in words_of(name) for group in (_THINGS, _ATTRIBUTES, _KEYS, _WHEN))


def hint_of(name: str) -> Hint | None:
    """The class of personal data that a name points to.

    >>> hint_of("firstName").kind, hint_of("nombre_producto"), hint_of("cliente_id")
    ('nombre', None, None)
    """
    ordered = [word for word in words_of(re.sub(r"\{(clave|valor)\}", "", name)) if word not in _FILLERS]
    words = set(ordered)
    terms = words | {f"{first}_{second}" for first, second in pairwise(ordered)}
    for kind, known in _CLASSES.items():
        if found := terms & known:
            rest = words - {word for term in found for word in term.split("_")}
            if hint := _qualified(kind, rest):
                return hint
    rest = words - _NAME - _PEOPLE
    if words & _NAME and words & _PEOPLE:
        return Hint("nombre", "names" if rest & _THINGS else "text")
    if words == rest or any(rest & group for group in (_THINGS, _ATTRIBUTES, _KEYS, _WHEN - {"f"})):
        return None
    return Hint("nombre", "text" if not rest else "names" if words & _NAME else "variety")


def _qualified(kind: str, rest: set[str]) -> Hint | None:
    """The other words may turn the name into that of something about the datum: `tipo_documento`, `address_id`."""
    if kind.startswith("fecha"):
        if rest & _PLACES:
            return Hint("domicilio", "text")
        is_plain = rest <= _WHEN | _PEOPLE and (kind == "fecha_nacimiento" or rest & _WHEN)
        return Hint(kind, "nothing" if is_plain else "dates")
    if rest & (_WHEN - {"f"}) or (rest & _KEYS and kind not in ("documento_identidad", "tarjeta", "cuenta_bancaria")):
        return None
    if rest & _ATTRIBUTES or (kind in ("domicilio", "nombre") and rest & _THINGS):
        return Hint(kind, "variety")
    return Hint(kind, "digits" if kind in _WRITTEN_WITH_DIGITS and rest - _PEOPLE - _OTHERS else "nothing")
