"""`install` puts this folder on the import path of child processes."""
