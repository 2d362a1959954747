"""What columns say of each other: dependencies, keys, relations, associations and time."""
