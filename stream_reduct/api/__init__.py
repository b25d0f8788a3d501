"""The interfaces for Python programs."""
