"""Splink on the generated customers, set up by hand and trained. `benchmark.matching` runs it apart."""

import json
import sys
import time

import duckdb
import splink
import splink.comparison_library as compare
from splink import block_on

source, target = sys.argv[1:]
start = time.perf_counter()
database = duckdb.connect()
database.read_parquet(source).create("people")
keys = [
    ("born", "family"),
    ("born", "given"),
    ("postcode",),
    ("street",),
    ("given", "family", "town"),
    ("born", "town"),
]
settings = splink.SettingsCreator(
    link_type="dedupe_only",
    unique_id_column_name="id",
    comparisons=[
        compare.NameComparison("given"),
        compare.NameComparison("family"),
        compare.DamerauLevenshteinAtThresholds("born", [1, 2]),
        compare.DamerauLevenshteinAtThresholds("postcode", [1, 2]),
        compare.LevenshteinAtThresholds("street", [1, 2]),
        compare.LevenshteinAtThresholds("town", [2]).configure(term_frequency_adjustments=True),
    ],
    blocking_rules_to_generate_predictions=[block_on(*key) for key in keys],
)
linker = splink.Linker(splink.DuckDBAPI(database).register("people"), settings, log_level=None)
linker.training.estimate_probability_two_random_records_match(
    [block_on("born", "family", "given"), block_on("postcode", "street")], recall=0.6
)
linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
for key in (("born", "family"), ("postcode", "street")):
    linker.training.estimate_parameters_using_expectation_maximisation(block_on(*key))
trained = time.perf_counter()
pairs = linker.inference.predict(threshold_match_probability=0.5)
groups = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, 0.5)
database.table(groups.physical_name).select("id as fila, cluster_id as grupo").write_parquet(target)
print(f"Splink {splink.__version__} took {trained - start:.1f} s to load and train", file=sys.stderr)
print(json.dumps({"seconds": time.perf_counter() - start}))
