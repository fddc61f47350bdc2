"""How scans differ from a base scan."""
