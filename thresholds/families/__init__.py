"""Families of reward distributions, and what proofs assume of them."""
