"""Colours, profile, scoring and the sequential test. Nothing here touches a disk or a model."""
