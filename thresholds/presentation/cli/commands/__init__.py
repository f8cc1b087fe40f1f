"""One module for each group of commands, listed in its `COMMANDS`."""
