"""A fuzzer: `python -m fuzz --help`, from `tests/`. It never imports TensorFlow.

Each seed stands for one call, which is a valid one with some damage done to it. The call may return or raise, but it
may not crash, hang, report an internal error, or give different answers eagerly and in a graph.
"""
