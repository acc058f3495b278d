"""Fitting the detector: one autoencoder per sensor, the relations between them, and the limits."""
