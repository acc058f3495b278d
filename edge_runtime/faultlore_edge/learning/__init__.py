"""Lessons: what experts tell a gateway, how it is kept, and what it makes the gateway know.

A `Learner` takes each lesson, stores it in the asset's `Logbook`, and replays the log onto an
export. `planning` and `pulled` are the expert's side: the edit to send, and lessons for training.
"""
