"""Is this threshold δ-correct under every sampling rule? A proof, a counterexample, or neither."""

from thresholds.answers.audit.report import Audit, audit

__all__ = ["Audit", "audit"]
