"""The release of TensorFlow whose API this package follows. Its own version is `tfcompat.__version__`."""

VERSION = "2.22.1"
GIT_VERSION = f"v{VERSION}-tfcompat"
