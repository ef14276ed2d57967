"""What every kind of model shares: the protocol, the fitted model and the Bayes decision."""
