"""The functions of `tfcompat.signal`."""
