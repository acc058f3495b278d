"""Lessons: what experts tell a gateway, how it is kept, and what it makes the gateway know."""
