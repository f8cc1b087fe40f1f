"""Thresholds as records: the catalogue, the parser, evaluation and the split."""
