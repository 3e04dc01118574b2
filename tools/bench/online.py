"""Times GRPO steps that sample their own responses against TRL's, alternating them."""

from collections.abc import Iterator, Sequence

from comparison import Figure, at_least, at_most, ratios, spread
from jobs import Job
from process import Run
from runner import PeerSettings, Runner
from speed import peak_gibibytes

# A step of TRL takes over a minute, which hides a warm-up and is too long for a search.
ONLINE_STEPS = 2
PEER_MICRO_BATCH = 2


def online(runner: Runner, rounds: int, peer_micro_batch: int | None) -> Iterator[Figure]:
    job, settings = runner.job, PeerSettings(peer_micro_batch or PEER_MICRO_BATCH)
    keel, trl = [], []
    for _ in range(rounds):
        trl.append(runner.run_trl(ONLINE_STEPS, settings))
        keel.append(runner.run_keel(ONLINE_STEPS))

    for name, runs in {"Keel": keel, "TRL": trl}.items():
        yield spread(f"{name}, sampled tokens a second, with the update", rates(job, runs))
        yield spread(f"{name}, peak GiB", peak_gibibytes(runs))
    yield Figure("TRL, settings used", str(settings))
    sampling = [sum(run.metric("perf/sample_seconds")) / sum(run.step_seconds()) for run in keel]
    yield spread("Keel, share of a step spent sampling", sampling)
    gap = max(each for run in keel for each in run.metric("perf/sampler_gap"))
    yield Figure("Keel, largest sampler-trainer log-probability gap", f"{gap:.1e}")
    speed_ups = ratios(rates(job, keel), rates(job, trl))
    memory = ratios(peak_gibibytes(keel), peak_gibibytes(trl))
    yield at_least("Speed-up over TRL, per token", speed_ups, job.goals.speed_up)
    yield at_most("Share of TRL's peak memory", memory, job.goals.share_of_peer_memory)


def rates(job: Job, runs: Sequence[Run]) -> list[float]:
    assert job.sampling
    responses = job.examples_a_step * job.sampling.responses
    tokens = [responses * sum(run.metric("response_length")) for run in runs]
    return ratios(tokens, [sum(run.step_seconds()) for run in runs])
