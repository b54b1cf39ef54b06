"""Work that goes on in the background, through reruns and page switches."""

import threading
from collections.abc import Callable
from typing import Any

from apdviz.errors import InputError
from apdviz.gcmc.simulation import Simulation


class Job:
    """`work` runs on a thread, publishes results as it goes, and never calls Streamlit."""

    def __init__(self, work: Callable[["Job"], None]) -> None:
        self.work = work
        self.result: Any = None
        self.status, self.error = "Setting up", ""
        self.version = 0  # rises with each result, and when the work ends
        self.stop = threading.Event()
        self.paused = False  # stopped to make way for another, rather than by the user
        self.simulation: Simulation | None = None  # kept, so that a run can be continued
        self.running = False
        self.complete = False  # nothing is left to continue

    def start(self) -> None:
        if not self.running:
            self.stop.clear()
            self.running, self.paused, self.error = True, False, ""
            threading.Thread(target=self._run, daemon=True).start()

    def publish(self, result: Any, status: str) -> None:
        self.result, self.status = result, status
        self.version += 1

    def _run(self) -> None:
        try:
            self.work(self)
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"The run failed: {error!r}"
            raise
        finally:
            self.running = False
            self.version += 1


def simulation_job(start: Callable[[], Simulation], snapshot: Callable[[Simulation], Any]) -> Job:
    def work(job: Job) -> None:
        job.simulation = job.simulation or start()
        job.simulation.run(
            progress=lambda run: job.publish(snapshot(run), run.status), cancel=job.stop
        )

    return Job(work)
