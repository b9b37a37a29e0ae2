"""The Dask example matches one process, on a cluster that it starts and on one whose address it is given."""

import re
import subprocess
import sys

import numpy as np
import psutil
import pytest
from dask.distributed import Client

from test_examples import EXAMPLES, load

STEPS = 10


@pytest.fixture(scope="module")
def example():
    return load("dask_training")


@pytest.fixture(scope="module")
def client(example):
    with example.local_cluster(3) as cluster, Client(cluster) as client:
        yield client


def check_report(output, workers):
    assert f"on {workers} workers" in output
    assert float(re.search(r"([\d.]+)% of", output)[1]) > 60
    assert float(re.search(r"one process: (\S+)", output)[1]) < 1e-5


def test_the_script_starts_a_cluster():
    command = [sys.executable, EXAMPLES / "dask_training.py", f"--steps={STEPS}"]
    check_report(subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=900, check=True).stdout, 2)


def test_it_joins_a_cluster_by_address(example, client, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["dask_training", f"--steps={STEPS}", "--scheduler", client.scheduler.address])
    example.main()
    check_report(capsys.readouterr().out, 3)


def test_every_worker_takes_part_and_the_result_is_that_of_one_process(example, client):
    def tasks_done():
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        return np.array([counts[address] for address in sorted(counts)])

    data, before = example.load_split()[0], tasks_done()
    network, losses = example.train_on_cluster(client, data, STEPS)
    alone, expected_losses = example.train_here(data, STEPS)
    assert min(tasks_done() - before) > 1
    np.testing.assert_allclose(losses, expected_losses, rtol=1e-5)
    for got, want in zip(network.variables, alone.variables, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)


def test_the_local_cluster_listens_on_loopback_alone(client):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
