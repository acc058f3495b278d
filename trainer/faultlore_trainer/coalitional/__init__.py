"""Coalitional Bayesian autoencoders (Yong and Brintrup): the networks and the metrics."""
