"""The public functions, one module for each family. The namespaces, such as `tfcompat.math`, export them."""
