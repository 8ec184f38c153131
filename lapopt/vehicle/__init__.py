"""Cars: the model contract, the vehicle file, its parts and its models."""
