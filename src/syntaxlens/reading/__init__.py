"""From settings to trees: the engine, its readers, and Ray."""
