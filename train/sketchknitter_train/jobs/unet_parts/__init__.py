"""Code shared by U-Net training and distillation."""
