"""What builds on stored runs: incremental profiles, collections, histories, comparisons and drift."""
