"""Distilling a trained U-Net to generate in a few leaps. A leap is one step of a distilled sampler."""
