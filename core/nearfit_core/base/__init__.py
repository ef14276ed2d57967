"""What everything else stands on: arrays, errors, limits, threads and compiled kernels."""
