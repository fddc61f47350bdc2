"""Trees from plain text: the heads that agree, their charts, and a student of those."""
