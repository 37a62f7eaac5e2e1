"""Training a fingerprint into a model, and exporting the result."""
