"""Deep Q-learning on simulated and real streams. Only running it needs torch."""
