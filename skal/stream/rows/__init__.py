"""Rows as the items of a stream, for any classifier."""
