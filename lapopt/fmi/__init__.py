"""FMUs: a black-box car as a vehicle, and a built-in model as an FMU."""
