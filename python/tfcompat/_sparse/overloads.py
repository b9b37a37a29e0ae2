"""What dense functions do with sparse tensors and IndexedSlices."""
