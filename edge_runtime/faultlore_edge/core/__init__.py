"""The engine. Nothing here reads a file, a socket or a clock."""
