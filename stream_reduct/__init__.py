"""Which few features determine a label, kept current as rows arrive."""
