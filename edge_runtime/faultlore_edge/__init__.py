"""The gateway: diagnoses live feeds from an export and learns from experts, without torch."""
