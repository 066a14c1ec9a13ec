"""Runs tasks in this process, in a pool of local workers, or on Ray. It loads neither Numba nor Arrow."""

from corpusmill.engine.workers.pool import spare_worker
from corpusmill.engine.workers.resources import cores, count_workers, looks_small, parse_size
from corpusmill.engine.workers.tasks import Progress

__all__ = ["Progress", "cores", "count_workers", "looks_small", "parse_size", "spare_worker"]
