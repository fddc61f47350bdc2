"""A folder for each command: its public function, its work, its typed result and its report."""
