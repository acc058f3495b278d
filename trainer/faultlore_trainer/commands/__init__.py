"""One module per command of the `train` extra, each with `add_arguments` and `run`."""
