"""Gather what a plot shows, and have it drawn."""
