"""The page, its JSON API and the metrics."""
