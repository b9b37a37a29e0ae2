"""Fourier and cosine transforms, windows and frames."""

