"""Readers and writers. Each parses a file and fills a model from a lower layer."""
