"""Prompt lists and transcripts, as people save them."""
