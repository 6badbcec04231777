"""The files that a robot reads: maps, calibrations, models and ray tables."""
