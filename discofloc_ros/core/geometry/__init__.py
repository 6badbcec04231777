"""Poses, cameras and floor plans: arrays in, arrays out."""
