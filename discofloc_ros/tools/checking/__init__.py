"""Finds what is wrong with a set-up, from one drive with no true poses."""
