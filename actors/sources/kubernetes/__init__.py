"""The workloads of a Kubernetes cluster, and why they are not well.

`mirror` keeps `digests` of the objects that `api` lists and watches. At each poll, `survey` judges
them, with `faults` for single pods. `settings` says what was changed.
"""

from ambient_awareness.actors.sources.base import Source
from ambient_awareness.actors.sources.builtin import Surroundings


def sources(around: Surroundings) -> list[Source]:
    config = around.config
    if config.kubernetes is None:
        return []
    from ambient_awareness.actors.sources.kubernetes.source import KubernetesSource

    return [KubernetesSource(config.tick_seconds, config.kubernetes, config.changes is not None)]
