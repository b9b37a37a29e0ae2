"""Pickles that releases have made, in a folder for each release. They are never changed or removed.

`python -m pickles`, with `tests` on the path, adds the folder of the installed release.
"""
