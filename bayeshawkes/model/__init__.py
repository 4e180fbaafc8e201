"""What a model is: kernels, baselines and priors, and the protocol that inference and analysis rely on."""
