"""Training DeepAPD-Field on a folder of labels. A run resumes from its checkpoint."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from apdviz.errors import InputError
from apdviz.grid.similarity import noise_free_tanimoto
from apdviz.networks.field import FieldNetwork, FieldSize
from apdviz.networks.scope import is_too_deep
from apdviz.networks.weights import best_device, read_network, save_network
from apdviz.storage import atomic_write
from apdviz.training.labels import Label, load_labels

LABELS_PER_STEP = 2
WARM_UP = 100  # steps
DECAY_SHARE = 0.6  # of the run, over which the learning rate falls to zero
CHECKPOINT_EVERY = 200  # steps
DEVELOPMENT_CHECKS = 8


@dataclass(frozen=True)
class Schedule:
    steps: int = 22_000
    learning_rate: float = 3e-3
    seed: int = 0

    def rate_at(self, step: int) -> float:
        remaining = (1 - step / self.steps) / DECAY_SHARE
        return self.learning_rate * min((step + 1) / WARM_UP, 1, remaining)


def loss(log_count: Tensor, label: Label) -> Tensor:
    """1 − Tanimoto, plus the Poisson deviance per molecule, plus the error in ln(uptake)."""
    target = torch.as_tensor(label.halves.mean(axis=0), device=log_count.device)
    log_ratio = log_count.logsumexp(0) - target.sum().log()
    log_a, b = log_count.log_softmax(0), target / target.sum()
    a = log_a.exp()
    tanimoto = a @ b / (a @ a + b @ b - a @ b)
    deviance = (torch.xlogy(b, b) - b * log_a).sum() + torch.expm1(log_ratio) - log_ratio
    # Rounded off below the labels' own noise.
    return 1 - tanimoto + deviance + 0.3 * (log_ratio**2 + 0.005**2).sqrt()


def errors(log_count: Tensor, label: Label) -> tuple[float, float]:
    """1 − noise-free Tanimoto on the probes, and the relative error in the uptake."""
    count = log_count.detach().exp().cpu().numpy()
    uptake_error = abs(count.sum() / label.halves.sum() * 2 - 1)
    return 1 - noise_free_tanimoto(count, *label.halves), float(uptake_error)


def read_split(folder: Path, split: str) -> list[Label]:
    paths = sorted(folder.glob(f"{split}/*.npz"))
    labels = [x for path in paths for x in load_labels(path) if not is_too_deep(x.probes)]
    if not labels:
        raise InputError(f"{folder / split} holds no labels. Run `apdviz label` first.")
    return labels


class Trainer:
    def __init__(self, labels: list[Label], schedule: Schedule, start: Path | None) -> None:
        torch.manual_seed(schedule.seed)
        self.labels, self.schedule, self.step = labels, schedule, 0
        self.network = read_network(start) if start else FieldNetwork(FieldSize()).to(best_device())
        square = [p for p in self.network.parameters() if p.shape == (self.network.size.width,) * 2]
        others = [p for p in self.network.parameters() if all(p is not q for q in square)]
        self.optimisers = [
            torch.optim.Muon(square, weight_decay=0.01, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True),
        ]
        self.cost = np.array([len(x.probes.log_ideal) + x.probes.open.size / 3 for x in labels])
        self.difficulty = np.full(len(labels), 0.1)  # unseen labels come first
        self.best_error = np.inf

    def train_step(self) -> None:
        # Most labels are nearly ideal and soon learnt: spend the time on those still wrong.
        chances = (self.difficulty + 0.002) ** 0.7 / (self.cost + 4000)
        rng = np.random.default_rng([self.schedule.seed, self.step])
        for n in rng.choice(len(chances), LABELS_PER_STEP, p=chances / chances.sum()):
            log_count = self.network(self.labels[n].probes)
            loss(log_count, self.labels[n]).backward()
            shape_error, uptake_error = errors(log_count, self.labels[n])
            self.difficulty[n] = np.fmin(max(shape_error + 0.3 * uptake_error, 0), 0.1)
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = self.schedule.rate_at(self.step)
                optimiser.step()
        self.network.zero_grad()
        self.step += 1

    def save(self, path: Path) -> None:
        state = {
            "schedule": asdict(self.schedule),
            "step": self.step,
            "best_error": float(self.best_error),
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "difficulty": {
                label.description: float(value)
                for label, value in zip(self.labels, self.difficulty, strict=True)
            },
        }
        with atomic_write(path) as stream:
            torch.save(state, stream)

    def resume(self, path: Path) -> None:
        """Labels may have been added since, and the run may have been lengthened."""
        state = torch.load(path, map_location=best_device(), weights_only=True)
        self.step, self.best_error = state["step"], state["best_error"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        for n, label in enumerate(self.labels):
            self.difficulty[n] = state["difficulty"].get(label.description, self.difficulty[n])


def train(
    folder: Path,
    output: Path,
    schedule: Schedule,
    start: Path | None = None,
    report: Callable[[str], None] = print,
) -> None:
    """Write the weights that do best on the development labels to `output`."""
    trainer = Trainer(read_split(folder, "train"), schedule, start)
    development = read_split(folder, "development")
    checkpoint = output.with_suffix(".checkpoint")
    if checkpoint.exists():
        trainer.resume(checkpoint)
        report(f"Resuming {checkpoint} at step {trainer.step}")
    checks = set(np.linspace(0, schedule.steps, DEVELOPMENT_CHECKS + 1).round().astype(int))
    while trainer.step < schedule.steps:
        trainer.train_step()
        if trainer.step in checks:
            with torch.no_grad():
                shape, uptake = np.mean(
                    [errors(trainer.network(x.probes), x) for x in development], 0
                )
            report(f"Step {trainer.step}: Tanimoto {1 - shape:.4f}, uptake error {uptake:.2%}")
            if shape + 0.3 * uptake < trainer.best_error:
                trainer.best_error = shape + 0.3 * uptake
                record = asdict(schedule) | {"step": trainer.step, "labels": len(trainer.labels)}
                save_network(trainer.network, output, record)
        if trainer.step % CHECKPOINT_EVERY == 0 or trainer.step in checks:
            trainer.save(checkpoint)
