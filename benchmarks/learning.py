"""DeepAPD against the size of its training set, and transfer from Xe to CH4 at 65 bar.

Run `apdviz label --network deepapd --count 640` first. Scores are on the development labels.
"""

from pathlib import Path

from apdviz.training.deepapd_course import PRESETS, DeepAPDCourse
from apdviz.training.loop import Schedule, Trainer, train
from benchmarks.common import WORK, row

LABELS, WEIGHTS = WORK / "deepapd-labels", WORK / "learning"
STEPS, FINE_TUNING = 600, 200
METHANE = ("CH4 65 bar",)


def score(name: str, course: DeepAPDCourse, steps: int) -> str:
    path = WEIGHTS / f"{name}.safetensors"
    if not steps:
        return Trainer(course, Schedule()).check(path)
    lines: list[str] = []
    rate = PRESETS["shipped"].schedule.learning_rate
    path.with_suffix(".checkpoint").unlink(missing_ok=True)
    train(course, path, Schedule(steps, rate, checks=1), lines.append)
    return lines[-1]


if __name__ == "__main__":
    row("Untrained", score("untrained", DeepAPDCourse(LABELS), 0))
    for limit in (10, 100, None):
        course = DeepAPDCourse(LABELS, limit=limit)
        row(f"{len(course.labels)} frameworks", score(f"size-{limit}", course, STEPS))
    row("Xe alone", score("xenon", DeepAPDCourse(LABELS, states=("Xe 1 bar",)), STEPS))
    starts: dict[str, Path | None] = {"random": None, "Xe": WEIGHTS / "xenon.safetensors"}
    for limit in (10, 100):
        for name, start in starts.items():
            course = DeepAPDCourse(LABELS, start, limit=limit, states=METHANE)
            row(f"{limit} frameworks, from {name}", score(f"{name}-{limit}", course, FINE_TUNING))
