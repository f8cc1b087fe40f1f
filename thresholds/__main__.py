"""`python -m thresholds` is the `thresholds` command."""

from thresholds.presentation.cli.app import main

if __name__ == "__main__":
    main()
