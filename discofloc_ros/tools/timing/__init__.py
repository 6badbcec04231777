"""Time and memory of the localizer, beside a plain reading of the paper."""
