"""Suspects behind HTTP."""
