"""How well a recording is localized."""
