"""What a cluster costs beside threads: python -m benchmarks.cluster."""

import os
import pickle

import cloudpickle
import distributed

from benchmarks.timing import PCATOOL, alternating, scratch, table
from pcatool.cli.main import execute
from pcatool.workflow.run.dask import ClusterExecutor


def traffic(arguments):
    """The number of tasks, and the mean pickled size of a task and of its result."""
    sent, received = [], []
    submit, result = distributed.Client.submit, ClusterExecutor._result

    def measured_submit(client, task, **options):
        sent.append(len(cloudpickle.dumps(task)))
        return submit(client, task, **options)

    def measured_result(executor, future):
        received.append(len(pickle.dumps(value := result(executor, future))))
        return value

    distributed.Client.submit, ClusterExecutor._result = measured_submit, measured_result
    assert execute(arguments) == 0
    return len(sent), sum(sent) / len(sent), sum(received) / len(received)


if __name__ == "__main__":
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    environment = dict(os.environ)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        # Dask puts its workers' malloc settings in this process's environment, where they would slow the threads.
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        remote = f"--cluster {cluster.scheduler_address}"
        print("| Job | Threads | Running cluster | `--cluster local` |\n|---|---|---|---|")
        for name, output in [("small.csv", "--save-model"), ("tall.csv", "--save-model"), ("tall.csv", "-o")]:
            fit = (
                f"fit {table(name)} -q -k 2 {output} {scratch('parts') + '/' if output == '-o' else scratch('m.json')}"
            )
            figures = alternating({where: f"{PCATOOL} {fit} {where}" for where in ("", remote, "--cluster local")}, 3)
            print(f"| {name}, {output} |", " | ".join(f"{figure.seconds:.2f} s" for figure in figures.values()), "|")
        tasks, out, back = traffic(f"fit {table('tall.csv')} -q --save-model {scratch('m.json')} {remote}".split())
        print(f"\n{tasks} partitions; each is {out / 1e3:.0f} kB out and {back / 1e3:.0f} kB back")
