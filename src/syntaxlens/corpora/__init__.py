"""Reading and writing treebanks, text and task files."""
