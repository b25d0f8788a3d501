"""Completing and discretising a training table. It reads the labels, so no stream may use it."""
