"""Profile a table on a Dask cluster of this machine, and write its report.

python examples/dask_laptop.py TABLE REPORT.html
"""

import sys

from distributed import Client, LocalCluster

import lupa_dist as ld


def main(table: str, report: str) -> None:
    # Dask's dashboards listen on every interface unless they are told otherwise.
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        print(ld.planificar_perfil(table, motor=client))
        perfil = ld.perfilar(table, motor=client)
    print(perfil)
    print(ld.reportar(perfil, archivo=report, sobrescribir=True))


# Worker processes import this file, so the work must be behind this guard.
if __name__ == "__main__":
    main(*sys.argv[1:])
