"""nearfit, a REST prediction service."""
