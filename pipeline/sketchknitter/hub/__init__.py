"""Model directories, model cards and uploads."""
