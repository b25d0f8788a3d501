"""What a TOML config can say."""
