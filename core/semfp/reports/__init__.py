"""The signed PDF, the evidence that it carries, and its verifier."""
