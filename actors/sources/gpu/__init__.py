"""The load, memory and faults of each NVIDIA card, through NVML."""

from ambient_awareness.actors.sources.gpu.source import GpuSource, sources

__all__ = ["GpuSource", "sources"]
