"""Seeded, invented names, addresses and company names, with typos. No entry describes a real person or firm.

Words follow Zipf's law, so common ones make homonyms and crowded neighbourhoods, as in a real register.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from itertools import accumulate

import pyarrow as pa

GIVEN = """maria jose juan ana carlos luis laura jorge marta pedro lucia miguel sofia diego carmen pablo rosa daniel
elena andres paula fernando silvia martin claudia ricardo patricia alberto gabriela roberto valentina eduardo camila
sergio natalia raul andrea hector veronica oscar monica javier florencia ruben beatriz nicolas teresa santiago julia
gonzalo adriana federico cecilia alejandro susana marcelo irene gustavo alicia ignacio mariana mario daniela"""
FAMILY = """rodriguez gonzalez martinez fernandez perez garcia silva lopez pereira sosa hernandez gomez diaz alvarez
suarez ramirez torres romero nuñez castro acosta cabrera mendez olivera ferreira medina vazquez morales ruiz gimenez
moreira machado correa duarte benitez ramos dominguez molina ortiz herrera flores rojas vargas castillo rivero
blanco cardozo santos viera delgado navarro iglesias muñoz aguirre peña rossi bianchi ferrari etcheverry schmidt"""
TRADES = """logistics consulting foods engineering holdings software motors textiles energy construction insurance
trading pharma media mining farms capital metals plastics travel security printing shipping dental furniture"""
_SOUNDS = "b c d f g l m n p r s t v z ch br tr gu ll j"
_ENDINGS = "ez es o a ini etti ero ano al on ich berg ard elli eda os"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"

Maker = Callable[[], str]


def _zipf(rng: random.Random, words: list[str], offset: int = 3) -> Maker:
    weights = list(accumulate(1 / (rank + offset) for rank in range(len(words))))
    return lambda: rng.choices(words, cum_weights=weights)[0]


def _invented(rng: random.Random, count: int, endings: str = _ENDINGS) -> list[str]:
    sounds, tails = _SOUNDS.split(), endings.split()

    def word() -> str:
        syllables = (rng.choice(sounds) + rng.choice("aaeeiou") + rng.choice(["", "", "", *"nrls"]) for _ in "ab")
        return "".join(list(syllables)[: rng.randint(1, 2)]) + rng.choice(sounds) + rng.choice(tails)

    return [word() for _ in range(count)]


def names(rng: random.Random) -> Maker:
    """One or two given names and one or two surnames."""
    given = _zipf(rng, GIVEN.split() + _invented(rng, 1500, "a o el ia an ina"))
    family = _zipf(rng, FAMILY.split() + _invented(rng, 20_000))
    return lambda: " ".join(
        [given() for _ in range(1 + (rng.random() < 0.35))] + [family() for _ in range(1 + (rng.random() < 0.75))]
    )


def addresses(rng: random.Random) -> Maker:
    """Most start with one of a few words, and many differ only in their digits."""
    people = [f"{rng.choice(GIVEN.split())} {family}" for family in _invented(rng, 1500)]
    dates = [f"{rng.randint(1, 31)} de {month}" for month in ("mayo", "julio", "agosto", "abril") for _ in range(8)]
    streets = people + dates + _invented(rng, 2500)
    rng.shuffle(streets)
    street, town = _zipf(rng, streets, 10), _zipf(rng, _invented(rng, 120), 1)
    kind = _zipf(rng, ["calle ", "avenida ", "", "av. ", "camino ", "pasaje ", "bulevar "], 1)

    def address() -> str:
        flat = f" apto {rng.randint(1, 12)}0{rng.randint(1, 6)}" if rng.random() < 0.25 else ""
        return f"{kind()}{street()} {rng.randint(1, 4999)}{flat}" + (f", {town()}" if rng.random() < 0.6 else "")

    return address


def companies(rng: random.Random) -> Maker:
    """Short brands and initials, with common words at the end."""
    brand = _zipf(rng, _invented(rng, 30_000, "ex ix on a ia tec co is um ar"), 300)
    trade, family = _zipf(rng, TRADES.split()), _zipf(rng, FAMILY.split() + _invented(rng, 3000), 10)
    form = _zipf(rng, [" ltd", " inc", " llc", "", " s.a.", " limited", " group", " gmbh"], 2)
    reach = _zipf(rng, ["global", "united", "first", "national", "pacific", "northern", "the", "new"], 2)
    shapes: list[Maker] = [
        brand,
        lambda: f"{brand()} {trade()}",
        lambda: f"{reach()} {brand()} {trade()}",
        lambda: f"{family()} & {family()}",
        lambda: f"{''.join(rng.choices(_LETTERS, k=3))} {trade()}",
    ]
    return lambda: rng.choices(shapes, [2, 4, 2, 1, 1])[0]() + form()


def mistyped(rng: random.Random, text: str) -> str:
    """One or two slips at any place; one in ten is put on the first letter."""
    for _ in range(1 + (rng.random() < 0.3)):
        at = 0 if rng.random() < 0.1 else rng.randrange(len(text))
        head, here, tail, letter = text[:at], text[at], text[at + 1 :], rng.choice(_LETTERS)
        text = head + rng.choice([letter + tail, tail, letter + here + tail, tail[:1] + here + tail[1:]])
    return " ".join(text.split())


def corpus(kind: Callable[[random.Random], Maker], size: int, seed: int = 0) -> list[str]:
    """Distinct texts, a fifth of which are mistyped copies of others."""
    rng = random.Random(seed)
    make = kind(rng)
    texts: dict[str, None] = {}
    while len(texts) < size:
        text = make()
        texts[text] = None
        if rng.random() < 0.25:
            texts[mistyped(rng, text)] = None
    return rng.sample(list(texts)[:size], size)


def register(rows: int, seed: int = 0, shared: float = 0.0) -> pa.Table:
    """People by `id` and `nombre`. Rows with the same `persona` are a planted pair: a name and its mistyped copy.

    A share `shared` of the rows holds one placeholder instead of a name.
    """
    rng = random.Random(seed)
    make = names(rng)
    entries = [("Sin Identificar", -number - 1) for number in range(int(rows * shared))]
    while len(entries) < rows:
        name, person = make(), len(entries)
        entries.append((name.title(), person))
        if rng.random() < 0.1:
            entries.append((mistyped(rng, name).title(), person))
    written, people = zip(*rng.sample(entries[:rows], rows), strict=True)
    return pa.table({"id": range(rows), "nombre": written, "persona": people})
