"""Fingerprint a language model, and test whether a suspect descends from it."""

__version__ = "0.1.0"
SOFTWARE = f"semfp {__version__}"
