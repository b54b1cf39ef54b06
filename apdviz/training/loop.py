"""The training loop of both networks. A run resumes from its checkpoint."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from apdviz.errors import InputError
from apdviz.networks.weights import best_device, save_network
from apdviz.storage import atomic_write
from apdviz.training.corpus import name_seed

WARM_UP = 100  # steps
DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to zero
PLATEAU_FACTOR = 0.97
CHECKPOINT_EVERY = 200  # steps


@dataclass(frozen=True)
class Schedule:
    """Ours is Muon and AdamW with a linear decay. The paper's is Adam, slowed at each plateau."""

    steps: int = 22_000
    learning_rate: float = 3e-3
    seed: int = 0
    checks: int = 8  # of the development set
    as_published: bool = False

    def rate_at(self, step: int, plateaus: int) -> float:
        if self.as_published:
            return self.learning_rate * PLATEAU_FACTOR**plateaus
        remaining = (1 - step / self.steps) / DECAY_SHARE
        return self.learning_rate * min((step + 1) / WARM_UP, 1, remaining)


class Course(Protocol):
    """A network, and what it learns from."""

    network: Any
    labels: list
    difficulty: dict[str, float]  # of each label so far, if the course draws them by that

    def hidden_matrices(self) -> list[Tensor]: ...

    def accumulate_gradients(self, rng: np.random.Generator) -> None: ...

    def check(self) -> tuple[float, str]:
        """The error on the development set, and a line about it."""


def label_files(folder: Path, split: str, limit: int | None = None) -> list[Path]:
    """In an order that owes nothing to the alphabet, so that the first few are a fair sample."""
    if not (paths := sorted(folder.glob(f"{split}/*.npz"), key=lambda p: name_seed(p.stem, 0))):
        raise InputError(f"{folder / split} holds no labels. Run `apdviz label` first.")
    return paths[:limit]


def tanimoto_loss(log_density: Tensor, target: Tensor) -> Tensor:
    """1 − Tanimoto, with both scaled to sum 1."""
    a, b = log_density.softmax(0), target / target.sum()
    return 1 - a @ b / (a @ a + b @ b - a @ b)


class Trainer:
    def __init__(self, course: Course, schedule: Schedule) -> None:
        self.course, self.schedule, self.network = course, schedule, course.network
        self.step, self.plateaus, self.best_error, self.last_error = 0, 0, np.inf, np.inf
        parameters, matrices = list(self.network.parameters()), course.hidden_matrices()
        others = [p for p in parameters if all(p is not q for q in matrices)]
        self.optimisers: list[torch.optim.Optimizer] = (
            [torch.optim.Adam(parameters)]
            if schedule.as_published
            else [
                torch.optim.Muon(matrices, weight_decay=0.01, adjust_lr_fn="match_rms_adamw"),
                torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True),
            ]
        )

    def train_step(self) -> None:
        rng = np.random.default_rng([self.schedule.seed, self.step])
        torch.manual_seed(self.schedule.seed * 2**32 + self.step)  # a resumed run drops the same
        self.network.train()
        self.course.accumulate_gradients(rng)
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = self.schedule.rate_at(self.step, self.plateaus)
                optimiser.step()
        self.network.zero_grad()
        self.step += 1

    def check(self, output: Path) -> str:
        """Score the development set, and write the weights if they are the best so far."""
        self.network.eval()
        with torch.no_grad():
            error, line = self.course.check()
        self.plateaus += error >= self.last_error
        self.last_error = error
        if error < self.best_error:
            self.best_error = error
            record = {"step": self.step, "labels": len(self.course.labels), "error": error}
            save_network(self.network, output, asdict(self.schedule) | record)
        return f"Step {self.step}: {line}"

    def save(self, path: Path) -> None:
        state = {
            "schedule": asdict(self.schedule),
            "step": self.step,
            "best_error": float(self.best_error),
            "plateaus": (self.plateaus, float(self.last_error)),
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "difficulty": self.course.difficulty,
        }
        with atomic_write(path) as stream:
            torch.save(state, stream)

    def resume(self, path: Path) -> None:
        """Labels may have been added since, and the run may have been lengthened."""
        state = torch.load(path, map_location=best_device(), weights_only=True)
        self.step, self.best_error = state["step"], state["best_error"]
        self.plateaus, self.last_error = state.get("plateaus", (0, np.inf))
        try:
            self.network.load_state_dict(state["network"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                optimiser.load_state_dict(saved)
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{path} is from a run with another network or preset. Choose another output."
            ) from error
        self.course.difficulty |= state["difficulty"]


def train(
    course: Course, output: Path, schedule: Schedule, report: Callable[[str], None] = print
) -> None:
    """Write the weights that do best on the development labels to `output`."""
    trainer, checkpoint = Trainer(course, schedule), output.with_suffix(".checkpoint")
    if checkpoint.exists():
        trainer.resume(checkpoint)
        report(f"Resuming {checkpoint} at step {trainer.step}")
    checks = set(np.linspace(0, schedule.steps, schedule.checks + 1).round().astype(int))
    while trainer.step < schedule.steps:
        trainer.train_step()
        if trainer.step in checks:
            report(trainer.check(output))
        if trainer.step % CHECKPOINT_EVERY == 0 or trainer.step in checks:
            trainer.save(checkpoint)
