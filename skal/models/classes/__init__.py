"""The parts of the network that only the classifier has."""
