"""`codecrace replay`"""

from sims.cli import options as simulation
from stream.cli import options
from stream.cli.output import print_json, print_table, progress, say, warn
from stream.wording import count


def replay(
    trace: simulation.Source,
    strategy: options.StrategyName = None,
    codecs: simulation.Codecs = None,
    quality: options.Quality = None,
    minimize: options.Minimize = None,
    require: options.Require = None,
    epsilon: options.Epsilon = None,
    delta: options.Delta = None,
    slack: options.Slack = None,
    guard: options.Guard = None,
    seed: options.Seed = None,
    bound: options.Bound = None,
    first_batch: options.FirstBatch = None,
    runs: simulation.Runs = 1,
    resample: simulation.Resample = False,
    arrivals: simulation.Arrivals = False,
    removals: simulation.Removals = 0.0,
    restarts: simulation.Restarts = 0,
    max_measurements: simulation.MaxMeasurements = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Run one strategy on a trace, and check its answer against the whole trace.

    Example: codecrace replay music.csv --strategy psp --minimize "peaq + size" --resample
    """
    from functools import cache, partial
    from statistics import median

    from sims.cli.loading import load_trace
    from sims.experiment import Experiment, measuring_strategies
    from sims.replay import tables
    from sims.replay.guard import guard_files
    from sims.replay.runs import replay as replay_runs
    from sims.trace import Question
    from strategies import check_bound
    from stream.cli.verdicts import print_verdict

    ((name, kind),) = measuring_strategies([strategy or "race"]).items()
    for warning in check_bound([kind], bound):
        warn(f"warning: {warning}")
    source = load_trace(trace, codecs, quality)
    problem = source.problem(Question(minimize, require or (), epsilon, slack, delta, quality))
    tuning = {"bound": bound, "first_batch": first_batch}
    experiment = Experiment(
        source, problem, resample, arrivals, max_measurements, tuning, removals, restarts
    ).entry(name)
    fallback = problem.codecs[source.best_quality]
    guarded = None if guard is None else cache(partial(guard_files, source, guard))
    verdicts = []
    with progress() as show:
        show("seeds", 0, runs)
        for verdict in replay_runs(experiment, kind, range(seed or 0, (seed or 0) + runs), workers):
            if guarded:
                verdict["guard"] = guarded(verdict["codec"] or fallback)
            verdicts.append(verdict)
            show("seeds", len(verdicts), runs)
    if json:
        print_json({"runs": verdicts})
        return
    if runs == 1:
        print_verdict(verdicts[0])
        say()
    if runs > 1 or arrivals:
        print_table(*tables.replays(verdicts))
        say()
    if runs > 1:
        cost = median(verdict.get("lifetime", verdict)["measurements"] for verdict in verdicts)
        spent = count(round(cost), "measurement")
        certified = sum(verdict["status"] == "certified" for verdict in verdicts)
        say(f"{certified:,} of {runs:,} runs certified. The median took {spent}.")
    if guarded:
        say(tables.describe_guard(verdicts[0]))
    best = experiment.truth.best
    truth = "no codec is feasible" if best is None else f"the best codec is {problem.codecs[best]}"
    wrong = sum(bool(v["lifetime"]["wrong_claims"] if arrivals else v["wrong"]) for v in verdicts)
    say(f"Over the whole trace, {truth}. Runs with a wrong answer: {wrong:,}.")
