"""Commands that make and judge weights. Each resumes when it is run again."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from apdviz.cli import options as o
from apdviz.cli.console import complain, progress_bar
from apdviz.errors import InputError

Structures = Annotated[
    Path | None, Argument(help="A folder, archive or list of structures. [default: CoRE MOF 2019]")
]
Work = Annotated[Path, Option(help="The folder for labels, references and scores.")]
Network = Annotated[Literal["field", "deepapd"], Option(help="The network to be trained.")]
LABELS = {"field": "labels", "deepapd": "deepapd-labels"}


def label(
    structures: Structures = None,
    network: Network = "field",
    count: Annotated[int, Option(min=1, help="Training frameworks; 3 or 4 maps each.")] = 1600,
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

    runner, corpus = Runner(workers, scheduler, shard), Corpus(structures, work)
    folder = work / LABELS[network]
    if not corpus.entries:
        raise InputError(f"{structures} holds no readable structure.")
    entries, failures = labelling.pending(corpus, folder, count, seed, runner), 0
    with progress_bar("Labelling") as progress:
        results = labelling.label(corpus, entries, folder, seed, runner, network)
        for done, problem in enumerate(results, 1):
            progress(done, len(entries))
            if problem:
                failures += 1
                complain(problem)
    print(f"Labelled {len(entries) - failures} more frameworks into {folder}; {failures} failed.")


def train(
    network: Network = "field",
    output: Annotated[
        Path | None, Option("--output", "-o", help="[default: NETWORK.safetensors in --work]")
    ] = None,
    preset: Annotated[
        Literal["shipped", "paper"], Option(help="DeepAPD's size, probes and schedule.")
    ] = "shipped",
    states: Annotated[
        list[str] | None,
        Option("--state", help='For DeepAPD, such as "Xe 1 bar". [default: all three]'),
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="[default: as shipped, or preset]")] = None,
    learning_rate: Annotated[float | None, Option(min=0, max=1)] = None,
    start: Annotated[
        str | None, Option(help="Fine-tune from field, deepapd or a weights file.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="The most frameworks to train on.")] = None,
    work: Work = Path("runs"),
    seed: o.Seed = 0,
) -> None:
    """Train DeepAPD-Field or DeepAPD on its labels."""
    from apdviz.networks.scope import STATES
    from apdviz.training import loop
    from apdviz.workflow import weights_of

    output = output or work / f"{network}.safetensors"
    weights = weights_of(start) if start else None
    o.check_output(output, weights)
    common = (work / LABELS[network], weights, seed, limit)
    course: loop.Course
    if network == "field":
        from apdviz.training.field_course import FieldCourse

        if states or preset == "paper":
            raise InputError("--preset and --state are for --network deepapd.")
        course, schedule = FieldCourse(*common), loop.Schedule()
    else:
        from apdviz.training.deepapd_course import PRESETS, DeepAPDCourse

        if unknown := set(states or ()) - set(STATES):
            raise InputError(f"Unknown state {unknown.pop()!r}. Choose from {', '.join(STATES)}.")
        chosen = tuple(state for state in STATES if state in (states or STATES))
        course, schedule = DeepAPDCourse(*common, PRESETS[preset], chosen), PRESETS[preset].schedule
    changes: dict = {"steps": steps, "learning_rate": learning_rate, "seed": seed}
    schedule = replace(schedule, **{key: x for key, x in changes.items() if x is not None})
    loop.train(course, output, schedule, complain)
    print(f"The best weights are in {output}.")


def evaluate(
    structures: Structures = None,
    models: Annotated[
        list[str] | None, Option("--model", help="May be repeated. [default: all three]")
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

    chosen = tuple(models or evaluation.Plan.models)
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


def atlas(
    count: Annotated[int, Option(min=1, help="Development-split frameworks to try.")] = 100,
    output: Annotated[Path, Option("--output", "-o")] = Path("runs/atlas.csv"),
    work: Work = Path("runs"),
    workers: o.Workers = None,
) -> None:
    """Make the reference sites anew, as the shipped DeepAPD sees them."""
    import pandas as pd

    from apdviz.batch import Runner
    from apdviz.formats.collections import members
    from apdviz.resources import EXAMPLES
    from apdviz.storage import atomic_write
    from apdviz.training.atlas import LARGEST, build_atlas, laid_out, umap_class
    from apdviz.training.corpus import Corpus

    umap_class()  # missed now rather than after the work
    corpus, tables = Corpus(None, work), []
    drawn = corpus.read(corpus.draw("development", 0, LARGEST)[:count])
    files = [*members(EXAMPLES), *(member for _, member in drawn)]
    with progress_bar("Describing sites") as progress:
        for rows in build_atlas(files, Runner(workers)):
            tables.append(rows)
            progress(len(tables), len(files))
    table = laid_out(pd.concat(tables).sort_values(["framework", "site"]))
    with atomic_write(output) as stream:
        table.to_csv(stream, index=False, float_format="%.4g")
    print(f"{len(table)} sites of {table.framework.nunique()} frameworks are in {output}.")
