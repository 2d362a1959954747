"""A wide table whose chunks are short is stacked on disk, and gives what it gives in one chunk."""

import numpy as np
import pandas as pd
import pytest

import lupa_dist as ld
from lupa_dist.engine import stack, streams
from lupa_dist.planner import passes

ROWS, COLUMNS = 900, 130


@pytest.mark.parametrize("where", [None, "c0 % 3 > 0"])
def test_stacked_chunks_change_no_result(tmp_path, monkeypatch, where):
    chance, labels = np.random.default_rng(0), ["north", "south", "east", " east", None]
    frame = pd.DataFrame(
        {f"c{i}": chance.choice(labels, ROWS) if i % 2 else chance.integers(0, 500, ROWS) for i in range(COLUMNS)}
    )
    frame.iloc[800] = frame.iloc[3]
    frame.to_parquet(path := tmp_path / "wide.parquet")
    options = {"donde": where, "nucleos": 1, "diagnosticos": ["espacios_sobrantes", "filas_duplicadas", "outliers"]}
    whole = ld.perfilar(path, **options)
    stacked_rows, read = set(), stack.Stack.read
    monkeypatch.setattr(stack.Stack, "read", lambda self, places: stacked_rows.add(self.rows) or read(self, places))
    monkeypatch.setattr(stack, "_FILE_BYTES", 450_000)
    for module in (streams, passes):
        monkeypatch.setattr(module, "CHUNK_BYTES", 100_000)

    profile = ld.perfilar(path, **options)

    assert len(stacked_rows) > 1
    kept = frame.query(where) if where else frame
    assert profile.columnas["n_distintos"].tolist() == kept.nunique().tolist()
    padded = profile.hallazgos.query("tipo_hallazgo == 'espacios_sobrantes'")
    assert [each["indices_fila"] for each in padded["trazabilidad"]] == [
        kept.index[kept[name] == " east"].tolist() for name in frame.columns[1::2]
    ]
    for part in ("hallazgos", "frecuencias", "ejemplos"):
        pd.testing.assert_frame_equal(getattr(profile, part), getattr(whole, part))
