"""The `discofloc` command."""
