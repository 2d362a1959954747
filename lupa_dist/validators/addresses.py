"""The form of e-mail addresses and web URLs."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lupa_dist.arrays import to_mask, to_numpy
from lupa_dist.validators.text import has_form, verdicts, where_formed

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_EMAIL = rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+"

_URL_CHARACTERS = r'(?:[^\pZ\p{Cc}\p{Cf}<>{}"|^`%]|%[0-9A-Fa-f]{2})+'
_PORT = "0*(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_AFTER_SCHEME = rf"(?:[^/?#@\\]*@)?(?P<host>\[[^\]]*\]|[^/?#:@\[\]]+)(?::{_PORT})?(?:[/?#].*)?$"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_WORD = r"[\pL\pN](?:[\pL\pM\pN-]*[\pL\pM\pN])?"


def _ipv6() -> str:
    """The nine forms of RFC 3986."""
    group = "[0-9A-Fa-f]{1,4}"
    last = f"(?:{group}:{group}|{_IPV4})"
    tails = [f"(?:{group}:){{{count}}}{last}" for count in range(5, -1, -1)] + [group, ""]
    heads = [""] + [f"(?:(?:{group}:){{0,{count}}}{group})?" for count in range(7)]
    return "|".join([f"(?:{group}:){{6}}{last}", *(f"{head}::{tail}" for head, tail in zip(heads, tails, strict=True))])


def email(values: pa.Array) -> pa.Array:
    def short_enough(text: pa.Array) -> np.ndarray:
        return np.asarray((to_numpy(pc.find_substring(text, "@")) <= 64) & (to_numpy(pc.binary_length(text)) <= 254))

    return verdicts(values, lambda text: where_formed(text, _EMAIL, short_enough))


def url(values: pa.Array, scheme_required: bool = True) -> pa.Array:
    def well_formed(text: pa.Array) -> np.ndarray:
        start = "^(?i:https?)://" if scheme_required else "^(?:(?i:https?)://)?"
        hosts = pc.struct_field(pc.extract_regex(text, start + _AFTER_SCHEME), [0]).fill_null("")
        other_scheme = has_form(text, "(?i:mailto|javascript|data|tel|urn):.*")
        return np.asarray(_is_host(hosts) & ~other_scheme)

    return verdicts(values, lambda text: where_formed(text, _URL_CHARACTERS, well_formed), trim=False)


def _is_host(hosts: pa.Array) -> np.ndarray:
    raw = hosts.view(pa.binary())
    too_long = to_mask(pc.match_substring_regex(raw, r"[^.]{64}|^.{253}[^.]|^.{255}"))
    name = has_form(hosts, rf"{_WORD}(?:\.{_WORD})*\.?") & ~has_form(hosts, "[0-9.]+") & ~too_long
    return np.asarray(name | has_form(hosts, rf"{_IPV4}|\[(?:{_ipv6()})\]"))
