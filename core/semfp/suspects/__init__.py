"""Things that answer prompts, behind one small interface."""
