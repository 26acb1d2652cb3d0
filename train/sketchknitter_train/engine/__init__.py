"""The model-independent training loop."""
