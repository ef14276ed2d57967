"""What all routes share: keys, bodies, waiting for work, replies and metrics."""
