"""From cells to values: what each could mean, and what its column and table make of it."""
