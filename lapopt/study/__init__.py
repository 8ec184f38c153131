"""Setup studies: comparisons, sensitivities, tuning and sweeps."""
