"""Where the shards of a run live, and whether their hosts read the data themselves."""

from __future__ import annotations

import os
import sys
from typing import Any

from svmstruct.api.configuration import Run
from svmstruct.base.options import Options
from svmstruct.io.patterns import files_of
from svmstruct.structure.examples import require_files
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import searches_in_threads
from svmstruct.workers import available_cores
from svmstruct.workers.hosts import Hosts, ThisProcess
from svmstruct.workers.shards.bags import partitions_of


def new_hosts(hooks: Hooks, options: Options) -> Hosts:
    if options.cluster is not None:
        from svmstruct.workers.hosts.cluster import Cluster

        return Cluster(options.cluster, options.jobs)
    if (options.jobs or 1) > 1 and not searches_in_threads(hooks):
        from svmstruct.workers.hosts.processes import ProcessHosts

        return ProcessHosts(min(options.jobs, options._shards))
    return ThisProcess(options.jobs or available_cores())


def origins_for_hosts(run: Run, data: Any, options: Options) -> list[Any]:
    """The files or the partitions of a bag, or none if the main process must read them."""
    may_spread = options._shards > 1 and len(run.plugins) == 1 and run.learner.leaves_data_to_workers(options)
    if not may_spread or not run.hooks.first("fits_on_sample", options=options):
        return []
    bags = sys.modules.get("dask.bag")
    if bags is not None and isinstance(data, bags.Bag):
        return partitions_of(data)
    paths = files_of(data) or []
    if len(paths) < 2 or "-" in paths:
        return []
    require_files(run.hooks, paths)
    return paths if options.cluster is None else list(map(os.path.abspath, paths))
