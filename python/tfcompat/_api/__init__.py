"""The public functions, one module for each family. The namespaces (`tfcompat`, `tfcompat.math`, ...) re-export them."""
