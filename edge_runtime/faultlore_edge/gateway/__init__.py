"""The gateway process: assets, their connections, and the commands that they obey."""
