"""Many setups, solved in parallel and stored as they finish."""
