"""Predict from a served model, and render the answer. Every way in, /v1 and /v2, ends here."""
