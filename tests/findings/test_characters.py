import pyarrow as pa
import pytest

import lupa_dist as ld


@pytest.mark.parametrize("sound", ["José", "Œ1"])
def test_a_trace_of_mojibake_leaves_out_what_only_looks_broken(sound):
    findings = ld.perfilar(pa.table({"x": ["casa", "JosÃ©", sound, "aÃ±o"]})).hallazgos
    (trace,) = findings.query("tipo_hallazgo == 'codificacion_rota'")["trazabilidad"]
    assert trace["indices_fila"] == [1, 3]
