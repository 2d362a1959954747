"""A small table of orders, made up, with planted defects."""

from __future__ import annotations

import datetime
import random

import pandas as pd

_CITIES = {"Lisboa": "PT", "Oporto": "PT", "Madrid": "ES", "Sevilla": "ES", "Quito": "EC", "Rosario": "AR"}
_ROWS = 400


def example_table() -> pd.DataFrame:
    chance = random.Random(7)

    def pick(options: list[str]) -> str:
        return options[int(chance.random() * len(options))]

    rows = []
    for number in range(1, _ROWS + 1):
        city = pick(list(_CITIES))
        day = datetime.date(2025, 1, 1) + datetime.timedelta(days=int(chance.random() * 365))
        rows.append(
            {
                "pedido": f"P-{number:05d}",
                "fecha": day.isoformat(),
                "correo": f"cuenta{int(chance.random() * 150):03d}@example.org",
                "ciudad": city,
                "pais": _CITIES[city],
                "canal": pick(["web", "tienda", "app"]),
                "unidades": 1 + int(chance.random() * 9),
                "importe": round(20 + chance.random() * 80, 2),
                "cupon": pick(["VERANO", "ENVIO", "REGALO"]) if chance.random() < 0.3 else None,
                "moneda": "EUR",
            }
        )
    planted: dict[str, dict[int, object]] = {
        "fecha": {17: "23/04/2025", 230: "30/09/2025"},
        "ciudad": {41: "Madrid ", 99: " Quito", 310: "Lisboa "},
        "canal": {8: "WEB", 150: "Web", 75: "N/A", 260: "N/A"},
        "unidades": {120: -999},
        "importe": {64: 48_500.0},
    }
    for column, cells in planted.items():
        for position, value in cells.items():
            rows[position][column] = value
    table = pd.DataFrame([*rows, rows[3], rows[200]])
    return table.assign(total=table["importe"])
