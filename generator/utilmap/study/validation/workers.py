"""Tasks run in this process, in others, or on a Dask cluster, with the same results."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from utilmap.errors import UtilmapError
from utilmap.estimation.solvers.threads import one_thread
from utilmap.messages import Setting
from utilmap.progress import announce

# Each worker is a Python process with its own libraries and copy of the data.
MOST_JOBS_BY_DEFAULT = 4
CONNECTION_SECONDS = 10

Task = Callable[[], Any]


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Where `run_all` sends its tasks."""
    if jobs is not None and jobs < 1:
        raise UtilmapError(Setting("jobs"), f" must be 1 or more, not {jobs}.")
    if scheduler is None:
        jobs = min(jobs or MOST_JOBS_BY_DEFAULT, joblib.cpu_count())
        # Without max_nbytes, joblib would pass large arrays of patients' data through temporary files.
        try:
            with joblib.parallel_config("loky", n_jobs=jobs, max_nbytes=None, inner_max_num_threads=1):
                yield
        finally:
            if jobs > 1:
                # They would otherwise idle for minutes, holding memory and the data.
                get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    else:
        with _client(scheduler) as client, joblib.parallel_config("dask", n_jobs=-1, client=client):
            yield


def _client(scheduler: str) -> Any:
    if not scheduler.strip():
        raise UtilmapError(Setting("scheduler"), " needs the address of a Dask scheduler.")
    try:
        from distributed import Client
    except ImportError:
        raise UtilmapError(
            Setting("scheduler"), ' needs Dask. In a copy of the repository, run: uv tool install ".[cluster]"'
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UtilmapError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=CONNECTION_SECONDS)
        client.run(_check_installed)
    except Exception as error:
        client.close()
        raise UtilmapError(f"The cluster at {scheduler} needs workers, each with utilmap installed: {error}") from None
    return client


def _check_installed() -> None:
    """A worker can only run this if it can import it."""


def run_all(what: str, tasks: Sequence[Task]) -> list[Any]:
    results = []
    announce(what, 0, len(tasks))
    parallel = joblib.Parallel(return_as="generator", batch_size=1)
    finished = parallel(joblib.delayed(_on_one_thread)(task) for task in tasks)
    try:
        for result in finished:
            results.append(result)
            announce(what, len(results), len(tasks))
    except TerminatedWorkerError:
        raise UtilmapError("A worker was stopped, perhaps for lack of memory. Try ", Setting("jobs", 1), ".") from None
    finally:
        # When the study is cancelled, joblib would warn of the tasks that this drops.
        with warnings.catch_warnings(action="ignore"):
            finished.close()
    return results


def _on_one_thread(task: Task) -> Any:
    with one_thread():
        return task()
