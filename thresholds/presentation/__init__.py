"""The command line and the plots."""
