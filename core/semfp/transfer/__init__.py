"""Encrypted files that carry keys, fingerprints, jobs and cases between computers."""
