"""nearfit against its peers. Run `scripts/benchmark`."""
