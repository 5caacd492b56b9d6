"""Arithmetic on one element that takes more than an instruction. Op bodies are built from it."""
