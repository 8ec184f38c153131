"""From a problem to a verified lap."""
