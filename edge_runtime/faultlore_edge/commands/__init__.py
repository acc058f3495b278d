"""One module per command of the plain install, each with `add_arguments` and `run`."""
