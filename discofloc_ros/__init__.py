"""Localize a robot from one camera and a floor plan."""
