"""The files and messages that the trainer, the gateway and users share."""
