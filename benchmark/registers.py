"""Seeded registers of invented people, with their true entities. No row describes a real person."""

from __future__ import annotations

import datetime
import random
from collections.abc import Callable

import pandas as pd

from benchmark.corpora import FAMILY, GIVEN, TRADES, _invented, _zipf

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
Person = dict[str, str | None]


class People:
    """Common names are very common, and a postcode determines its town."""

    def __init__(self, seed: int, towns: int = 2000) -> None:
        self.rng = rng = random.Random(seed)
        self.given = _zipf(rng, GIVEN.split() + _invented(rng, 3000, "a o el ia an ina"))
        self.family = _zipf(rng, FAMILY.split() + _invented(rng, 60_000), 10)
        self.town, self.trade = _zipf(rng, _invented(rng, towns)), _zipf(rng, TRADES.split() + _invented(rng, 300))
        self.street = _zipf(rng, _invented(rng, 8000), 30)

    def person(self) -> Person:
        rng, given, town = self.rng, self.given(), self.town()
        born = datetime.date(1930, 1, 1) + datetime.timedelta(rng.randrange(27_000))
        postcode = f"{town[:2]}{len(town) + rng.randrange(4)} {rng.randrange(10)}{''.join(rng.choices(_LETTERS, k=2))}"
        place = {"town": town, "postcode": postcode, "street": f"{rng.randint(1, 200)} {self.street()} road"}
        return {"given": given, "family": self.family(), "born": born.isoformat(), **place}

    def typo(self, text: str) -> str:
        rng, at = self.rng, self.rng.choice([i for i, c in enumerate(text) if c.isalnum()])
        if text[at].isdigit():
            return text[:at] + rng.choice("0123456789") + text[at + 1 :]
        head, tail, letter = text[:at], text[at + 1 :], rng.choice(_LETTERS)
        return rng.choice(
            [
                head + letter + tail,
                head + tail or letter,
                head + letter + text[at:],
                head + tail[:1] + text[at] + tail[1:],
            ]
        )

    def copy(self, person: Person, rates: dict[str, tuple[float, float, float]]) -> Person:
        """By field, the chances of a typo, of another value and of none."""
        other, copied = self.person(), dict(person)
        for name, (typo, changed, missing) in rates.items():
            draw, value = self.rng.random(), person[name]
            if draw < missing:
                copied[name] = None
            elif draw < missing + changed:
                copied[name] = other.get(name) or self.trade()
            elif draw < missing + changed + typo and value:
                copied[name] = self.typo(value)
        return copied


def _table(rows: int, seed: int, entity: Callable[[], list[list[Person]]]) -> pd.DataFrame:
    records: list[dict[str, object]] = []
    while len(records) < rows:
        for copies in entity():
            number = len(records)
            records += [{"entity": number, **each} for each in copies]
    return pd.DataFrame(records[:rows]).sample(frac=1, random_state=seed).reset_index(drop=True)


def customers(rows: int, seed: int = 0, copies: tuple[int, ...] = (0, 0, 0, 0, 0, 0, 0, 1, 1, 2)) -> pd.DataFrame:
    """Six fields. Three in ten people have one or two more records."""
    people = People(seed)
    rates = dict.fromkeys(people.person(), (0.15, 0.04, 0.08))

    def entity() -> list[list[Person]]:
        person = people.person()
        return [[person, *(people.copy(person, rates) for _ in range(people.rng.choice(copies)))]]

    return _table(rows, seed, entity)


def households(rows: int, seed: int = 0, copies: tuple[int, ...] = (0,)) -> pd.DataFrame:
    """One to five people share a family name and an address. By default none has a second record."""
    people = People(seed)
    rates = dict.fromkeys(people.person(), (0.1, 0.01, 0.05))

    def entity() -> list[list[Person]]:
        home = {name: value for name, value in people.person().items() if name not in ("given", "born")}
        members = {each["given"]: each | home for each in (people.person() for _ in range(people.rng.randint(1, 5)))}
        return [[m, *(people.copy(m, rates) for _ in range(people.rng.choice(copies)))] for m in members.values()]

    return _table(rows, seed, entity)


def archive(rows: int, seed: int = 0) -> pd.DataFrame:
    """Up to 20 records a person, ever more damaged, with nicknames, round dates and repeated name columns."""
    people = People(seed, 1500)
    rng = people.rng
    rates = {"given": (0.3, 0.02, 0.003), "family": (0.14, 0.03, 0.12), "born": (0.3, 0.01, 0.28)}
    rates |= {"town": (0, 0.1, 0.17), "postcode": (0.1, 0.12, 0.28), "trade": (0, 0.05, 0.55)}

    def entity() -> list[list[Person]]:
        person = people.person() | {"trade": people.trade(), "sex": rng.choice("mmmmf")}
        person["born"] = f"{str(person['born'])[:4]}-01-01" if rng.random() < 0.3 else person["born"]
        middle, records = rng.choice([None, None, people.given(), people.family()]), []
        for number in range(count := rng.randint(1, 19)):
            damage = 2 * number / max(count, 8)
            record = people.copy(
                person, {name: tuple(min(0.9, damage * r) for r in own) for name, own in rates.items()}
            )
            given = record["given"] and (
                record["given"][: rng.randint(1, 4)] if rng.random() < 0.15 else record["given"]
            )
            record |= {"given": given, "sex": None if rng.random() < 0.22 else person["sex"]}
            record["short_name"] = " ".join(filter(None, [given, record["family"]]))
            record["full_name"] = " ".join(filter(None, [given, rng.choice([middle, None]), record["family"]]))
            records.append({name: value for name, value in record.items() if name != "street"})
        return [records]

    return _table(rows, seed, entity)
