"""What deployers do to a marked model, and whether its fingerprint survives."""
