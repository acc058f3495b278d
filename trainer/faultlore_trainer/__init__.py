"""The centre: reads recordings, trains exports and back-tests them."""
