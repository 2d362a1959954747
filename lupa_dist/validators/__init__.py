"""Offline validators of form: check digits, ISO codes, e-mail addresses and URLs.

Each takes an Arrow array of text and gives a boolean array. Null gives null, and bytes that are not UTF-8 give false.
"""

from lupa_dist.validators.addresses import email, url
from lupa_dist.validators.check_digits import ci_uy, luhn, mod97, rut_uy
from lupa_dist.validators.codes import iso3166, iso4217
from lupa_dist.validators.packs import INTERNATIONAL, URUGUAY, VALIDATORS, PackValidadores, run_validator
from lupa_dist.validators.text import Validator

__all__ = [
    "INTERNATIONAL",
    "URUGUAY",
    "VALIDATORS",
    "PackValidadores",
    "Validator",
    "ci_uy",
    "email",
    "iso3166",
    "iso4217",
    "luhn",
    "mod97",
    "run_validator",
    "rut_uy",
    "url",
]
