"""Training jobs: the presets, batches and loss of each network."""
