"""From distances and a floor plan to a probability for every pose."""
