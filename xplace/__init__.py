"""xplace."""
