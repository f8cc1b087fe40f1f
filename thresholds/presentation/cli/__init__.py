"""The `thresholds` command."""
