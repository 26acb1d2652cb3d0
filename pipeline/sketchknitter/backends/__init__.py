"""Running the U-Net on a padded batch, in PyTorch or in onnxruntime, with the tracing that the latter needs."""
