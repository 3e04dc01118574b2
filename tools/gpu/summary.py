"""summary.md: the journal, for people. What matters most is last, where a terminal shows it."""

from collections.abc import Iterator

from bench_stage import DEFAULTS, GOALS, KEEL, PEER
from comparison import Figure, at_least, markdown_table
from journal import PASSED, Journal

SHOWN_OPERATORS = 12
# llmq's published figure for this model and step size, on one H100.
GOAL_TOKENS_PER_SECOND = 149_000


def operators(journal: Journal) -> Iterator[str]:
    if found := journal.entries.get("profile", {}).get("operators"):
        rows = [
            {
                "Share": f"{each['share']:.1%}",
                "Calls": str(each["calls"]),
                "Operator": each["name"][:110],
            }
            for each in found[:SHOWN_OPERATORS]
        ]
        yield f"## Top operators\n\n{markdown_table(rows)}"


def kernels(journal: Journal) -> Iterator[str]:
    first_task: dict[str, str] = {}
    for name, entry in journal.entries.items():
        for line in entry["kernels"]:
            first_task.setdefault(line, name)
    if first_task:
        lines = "\n".join(f"    {line}  [{name}]" for line, name in first_task.items())
        yield f"## Kernels and fallbacks\n\nEach with the first task that printed it.\n\n{lines}"


def tasks(journal: Journal) -> Iterator[str]:
    for name, entry in journal.entries.items():
        if "fault" in entry:
            fault = "\n".join(f"    {line}" for line in entry["fault"].splitlines())
            yield f"## Failed: {name}\n\n{fault}"
    rows = [
        {
            "Task": name,
            "Status": each["status"],
            "Seconds": f"{each['seconds']:.0f}",
            "Found": each.get("detail", ""),
        }
        for name, each in journal.entries.items()
    ]
    if rows:
        yield f"## Tasks\n\n{markdown_table(rows)}"


def best_rates(journal: Journal) -> dict[str, float]:
    """From the single runs on the machine that timed Keel's defaults."""
    defaults = journal.entries[DEFAULTS]
    rates = {"defaults": defaults["tokens_per_second"]}
    for entry in journal.entries.values():
        role = {KEEL: "best", PEER: "peer"}.get(entry.get("side", ""))
        if role and entry["status"] == PASSED and entry["boot"] == defaults["boot"]:
            rates[role] = max(rates.get(role, 0), entry["tokens_per_second"])
    return rates


def goals(journal: Journal) -> Iterator[str]:
    if journal.status(GOALS) == PASSED:
        title, rates = "Goals", journal.entries[GOALS]["rates"]
    elif journal.status(DEFAULTS) == PASSED:
        title, rates = "Goals so far, from single runs", best_rates(journal)
    else:
        return
    is_judged = "H100" in journal.machine and "tiny sizes" not in journal.machine
    figures: list[Figure] = []

    def add(measure: str, value: float, goal: float) -> None:
        figures.append(at_least(measure, [value], goal if is_judged else None))

    add("Keel's best, in 1,000 tokens/s", rates["best"] / 1000, GOAL_TOKENS_PER_SECOND / 1000)
    add("Its defaults over its best", rates["defaults"] / rates["best"], 0.8)
    if "peer" in rates:
        add("Its best over the best of transformers", rates["best"] / rates["peer"], 1.5)
    table = markdown_table([figure.cells() for figure in figures])
    yield f"## {title}\n\n{table}" + ("" if is_judged else "\n\nThe goals are for an H100.")


def summary(journal: Journal, unfinished: list[str]) -> str:
    parts = [f"# Keel on {journal.machine}"]
    for section in (operators, kernels, tasks, goals):
        parts += section(journal)
    if unfinished:
        parts.append(f"Tasks left: {len(unfinished)}. `quick` goes on with: {unfinished[0]}.")
    return "\n\n".join(parts) + "\n"
