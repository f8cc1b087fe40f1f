"""Lookup tables whose entries are never below the threshold."""

from thresholds.answers.table.build import table
from thresholds.answers.table.result import Table
from thresholds.answers.table.verify import Verification, verify_table

__all__ = ["Table", "Verification", "table", "verify_table"]
