"""Times tfcompat beside TensorFlow, PyTorch, JAX and NumPy. Run `python -m benchmarks --help`."""
