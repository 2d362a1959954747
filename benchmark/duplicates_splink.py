"""Splink on a register. `benchmark.duplicates` runs this file in an environment of its own.

It applies lupa_dist's default rule, Jaro-Winkler distance up to 0.1, to names that share their first or their last
six characters. No model is trained: the register has one field, and both tools then answer the same question.
"""

import json
import sys
import time

import duckdb
import splink

source, target = sys.argv[1:]
start = time.perf_counter()
database = duckdb.connect()
database.read_parquet(source).select("id as unique_id, lower(nombre) as nombre").create("people")
similar = "jaro_winkler_similarity(l.nombre, r.nombre) >= 0.9"
rules = [f"{end}(l.nombre, 6) = {end}(r.nombre, 6) and {similar}" for end in ("left", "right")]
settings = splink.SettingsCreator(link_type="dedupe_only", blocking_rules_to_generate_predictions=rules)
linker = splink.Linker(splink.DuckDBAPI(database).register("people"), settings, log_level=None)
pairs = linker.inference.deterministic_link()
database.table(pairs.physical_name).select("unique_id_l as fila_1, unique_id_r as fila_2").write_parquet(target)
print(json.dumps({"seconds": time.perf_counter() - start, "version": splink.__version__}))
