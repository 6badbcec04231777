"""From an architect's drawing to a map."""
