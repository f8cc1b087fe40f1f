"""Error probabilities computed without sampling."""
