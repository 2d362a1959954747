"""Approximate duplicates: rows whose texts are within a distance of each other.

Rows with equal normalised text collapse into one *value*. Values meet in buckets, where a lossless sieve and then
rapidfuzz turn them into *links*. Counts, the closest pairs, row pairs and groups all derive from the links.
"""
