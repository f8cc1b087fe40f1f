"""One file for each claim: the argument in prose, then `check_*` functions that the tests run.

These proofs are the project's own, and have not been peer-reviewed.
"""
