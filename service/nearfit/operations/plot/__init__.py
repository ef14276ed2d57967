"""Gather what a plot shows, and have it drawn. Import this on first use: it loads matplotlib."""

from nearfit.operations.plot.models import plot_model
from nearfit.operations.plot.populations import plot_bayes_boundary, plot_edge_length

__all__ = ["plot_bayes_boundary", "plot_edge_length", "plot_model"]
