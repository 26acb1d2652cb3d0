"""Loading drawings and building training batches."""
