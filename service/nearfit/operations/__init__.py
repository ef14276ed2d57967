"""What the service does, free of HTTP, so that /v1, /v2 and jobs share it."""
