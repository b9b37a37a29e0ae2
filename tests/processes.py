"""Runs Python source in a process of its own. Keywords are environment variables."""

import os
import subprocess
import sys
import textwrap


def run(source, **settings):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=900, check=False)


def output_of(source, **settings):
    """What it prints. It must succeed, and write nothing to standard error."""
    done = run(source, **settings)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
