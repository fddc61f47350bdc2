"""`python -m syntaxlens`."""

from syntaxlens.cli.app import main

main()
