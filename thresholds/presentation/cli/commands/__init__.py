"""One module for each group of commands, listed in its `COMMANDS`.

Its `REPORTS` name the functions that print each kind of result, by layer and class; notebooks use them too.
"""
