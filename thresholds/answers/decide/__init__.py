"""Stop or continue, from the data so far."""

from thresholds.answers.decide.decision import Decision, Rival, decide

__all__ = ["Decision", "Rival", "decide"]
