"""Row-local SQL predicates, evaluated by one dialect on every engine."""

from lupa_dist.predicates.predicate import Predicate
from lupa_dist.predicates.quoting import quote_name, quote_text

__all__ = ["Predicate", "quote_name", "quote_text"]
