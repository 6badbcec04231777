"""Teaching a model one building, from a drive through it."""
