"""Documents to train on, each under any number of identities."""
