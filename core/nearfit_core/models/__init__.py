"""The kinds of model, a package each, and their registry."""
