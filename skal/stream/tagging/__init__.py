"""Sentences as the items of a stream, for a named-entity tagger."""
