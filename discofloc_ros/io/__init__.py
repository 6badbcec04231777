"""Maps, calibrations, models, messages and recordings, read and written."""
