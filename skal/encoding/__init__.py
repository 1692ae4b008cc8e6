"""Turn rows into numbers: their columns and words, and what is fitted once for a pool."""
