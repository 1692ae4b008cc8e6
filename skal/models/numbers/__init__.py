"""The parts of the network that only the regressor has."""
