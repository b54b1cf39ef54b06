"""Commands that make and judge weights. Each resumes when it is run again."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from apdviz.cli import options as o
from apdviz.cli.console import complain, progress_bar
from apdviz.errors import InputError

Structures = Annotated[
    Path | None, Argument(help="A folder, archive or list of structures. [default: CoRE MOF 2019]")
]
Work = Annotated[Path, Option(help="The folder for labels, references and scores.")]


def label(
    structures: Structures = None,
    count: Annotated[int, Option(min=1, help="Training frameworks; up to 4 labels each.")] = 1600,
    work: Work = Path("runs"),
    seed: o.Seed = 0,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    shard: o.Shard = "1/1",
) -> None:
    """Simulate training labels."""
    from apdviz.batch import Runner
    from apdviz.training import labelling
    from apdviz.training.corpus import Corpus

    runner, corpus, folder = (
        Runner(workers, scheduler, shard),
        Corpus(structures, work),
        work / "labels",
    )
    if not corpus.entries:
        raise InputError(f"{structures} holds no readable structure.")
    entries, failures = labelling.pending(corpus, folder, count, seed, runner), 0
    with progress_bar("Labelling") as progress:
        for done, problem in enumerate(labelling.label(corpus, entries, folder, seed, runner), 1):
            progress(done, len(entries))
            if problem:
                failures += 1
                complain(problem)
    print(f"Labelled {len(entries) - failures} more frameworks into {folder}; {failures} failed.")


def train(
    output: Annotated[Path, Option("--output", "-o")] = Path("runs/field.safetensors"),
    steps: Annotated[int, Option(min=1, help="Of two labels each.")] = 22_000,
    learning_rate: Annotated[float, Option(min=0, max=1)] = 3e-3,
    start: Annotated[str | None, Option(help="Fine-tune from field, or a weights file.")] = None,
    work: Work = Path("runs"),
    seed: o.Seed = 0,
) -> None:
    """Train DeepAPD-Field on the labels."""
    from apdviz.training import loop
    from apdviz.workflow import weights_of

    weights = weights_of(start) if start else None
    o.check_output(output, weights)
    loop.train(
        work / "labels", output, loop.Schedule(steps, learning_rate, seed), weights, complain
    )
    print(f"The best weights are in {output}.")


def evaluate(
    structures: Structures = None,
    models: Annotated[
        list[str] | None, Option("--model", help="May be repeated. [default: field, boltzmann]")
    ] = None,
    count: Annotated[int, Option(min=1, help="Frameworks.")] = 200,
    reruns: Annotated[int, Option(min=0, help="How many also get default GCMC scored.")] = 40,
    split: Annotated[str, Option(help="test or development.")] = "test",
    output: Annotated[Path, Option("--output", "-o", help="A folder.")] = Path("runs/results"),
    work: Work = Path("runs"),
    seed: o.Seed = 0,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score models against GCMC on held-out frameworks."""
    from apdviz.batch import Runner
    from apdviz.training import evaluation, summary
    from apdviz.training.corpus import Corpus

    chosen = tuple(models or ("field", "boltzmann"))
    plan = evaluation.Plan((work / "evaluation").resolve(), chosen, split, count, reruns, seed)
    rows: list[dict] = []
    skipped: list[str] = []
    with progress_bar("Evaluating") as progress:
        results = evaluation.evaluate(
            Corpus(structures, work), plan, Runner(workers, scheduler), skipped
        )
        for done, more in enumerate(results, 1):
            rows += more
            progress(done, count)
    if not rows:
        raise InputError(f"No usable structure falls in the {split} split.")
    cases, sites = summary.to_tables(rows)
    summary.save_tables(cases, sites, output)
    print(summary.summarise(cases, sites).to_string(index=False, float_format="{:.4g}".format))
    for model in cases.model.unique():
        if len(capacities := summary.working_capacities(cases, model)):
            error = (capacities.uptake - capacities.reference_uptake).abs().mean()
            print(f"{model}: mean error in methane working capacity {error:.2f} cm³(STP)/cm³")
    print(f"Passed over: {dict(Counter(skipped))}. The tables are in {output}.")
