"""Named columns to coded numbers: learnt at fit, frozen, replayed at predict."""
