"""The example table."""

from __future__ import annotations

import pandas as pd

from lupa_dist.example import example_table

__all__ = ["datos_ejemplo"]


def datos_ejemplo() -> pd.DataFrame:
    """402 made-up orders with planted defects, the same on every call.

    It has mixed date formats, padding, inconsistent case, `N/A` and -999 for missing values, one wild
    amount, a mostly empty column, a constant one, a copied one, two repeated rows, and e-mail addresses.

    Examples:
        >>> datos_ejemplo().shape
        (402, 11)
    """
    return example_table()
