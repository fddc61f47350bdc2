"""The public functions and objects, which join the layers below."""
