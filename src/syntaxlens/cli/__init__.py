"""The command line: arguments in, output out, one file a command."""
