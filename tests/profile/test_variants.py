"""Case variants past the value cap, in a column where few values have a capital and in one where all do."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lupa_dist as ld
from tests.support import slices

OPTIONS = {"max_valores_exactos": 100, "muestra": 200, "diagnosticos": ["mayusculas_inconsistentes"]}


def words(prefix):
    chance = np.random.default_rng(3)
    texts = [f"{prefix} {number} de año" for number in chance.integers(0, 20_000, 3000)]
    texts += [text.upper() for text in texts[:20]] + [text.title() for text in texts[10:30]]
    return [(*texts, "SOLO", "DOS", "Dos", None)[i] for i in chance.permutation(len(texts) + 4)]


@pytest.mark.parametrize(("prefix", "key", "passes"), [("caja", None, 2), ("caja", "id", 2), ("cajA", None, 3)])
def test_variants_and_their_rows(engine, tmp_path, prefix, key, passes):
    texts, spellings = words(prefix), defaultdict(set)
    for text in filter(None, texts):
        spellings[text.lower()].add(text)
    rows = [row for row, text in enumerate(texts) if text and len(spellings[text.lower()]) > 1]
    for number, part in enumerate(slices(pa.table({"id": -np.arange(len(texts)), "text": texts}), 3)):
        pq.write_table(part, tmp_path / f"{number}.parquet")

    profile = ld.perfilar(tmp_path, motor=engine.motor, clave=key, **OPTIONS)

    (finding,) = profile.hallazgos.itertuples()
    assert finding.n_afectados == sum(len(each) for each in spellings.values() if len(each) > 1)
    assert finding.trazabilidad["total"] == len(rows)
    assert finding.trazabilidad["indices_fila"] == (rows[::-1] if key else rows)
    assert profile.meta["n_pasadas"] == passes
    assert set(profile.ejemplos.query("columna == 'text'")["valor"]) <= {texts[row] for row in rows}
