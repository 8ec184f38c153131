"""Tyre models. `model = "NAME"` in a vehicle file selects the class TYRE of NAME.py here."""
