"""What a running service holds besides its data: pools, jobs, telemetry and the cluster."""
