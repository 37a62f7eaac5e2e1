"""Domain packs, report templates and icons."""
