"""Self-contained HTML pages: a back-test on recordings, and an export's validation."""
