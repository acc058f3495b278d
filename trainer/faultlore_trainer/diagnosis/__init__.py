"""The default recipe: features, memory and settings chosen on held-out data."""
