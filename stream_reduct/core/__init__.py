"""The reduction: arrays in, result out. No I/O and no clock."""
