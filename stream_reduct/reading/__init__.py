"""From files, frames and messages to blocks of codes."""
