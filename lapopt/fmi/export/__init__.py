"""A model with its TrackJoint as an FMI 3.0 Model Exchange FMU."""
