"""A simulated pump loop, and the story that `faultlore demo` tells on it."""
