"""Plans, the runner that carries them out, and their verdicts."""
