"""The figures of a run, as tables with ratios."""

from collections import defaultdict
from dataclasses import dataclass, field

from bench.plan import CEILINGS, PROMPT_TOKENS, Figures, Plan, Row

FERRULE, FERRULE_OPENCL = "ferrule", "ferrule-opencl"
RIVALS = ["numpy", "torch", "torch.compile", "jax.jit", "llama.cpp"]
PEERS = [*RIVALS, FERRULE, FERRULE_OPENCL]
SHORT_DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}

Line = dict[str, str]  # by column; a column that no line has is left out


@dataclass
class Results:
    """Figures and errors are kept by row, then by peer."""

    figures: dict[str, dict[str, Figures]] = field(default_factory=lambda: defaultdict(dict))
    errors: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    about: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, peer: str, figures: Figures) -> None:
        """Of several rounds, keeps the best speed, and the highest memory and kernel counts."""
        kept = self.figures[name].setdefault(peer, {})
        for key, value in figures.items():
            kept[key] = (min if key == "seconds" else max)(kept.get(key, value), value)

    def values(self, name: str, key: str) -> dict[str, float]:
        return {peer: found[key] for peer, found in self.figures[name].items() if key in found}

    def ceiling(self, kind: str) -> float | None:
        return max(self.values(CEILINGS, kind).values(), default=None)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def peer_cells(values: dict[str, float], errors: dict[str, str]) -> Line:
    return dict.fromkeys(errors, "failed") | {peer: number(value) for peer, value in values.items()}


def ratios(rates: dict[str, float], ceiling: float | None) -> Line:
    """Ferrule's rate against the best rival's and against the ceiling. Higher is better."""
    line = {}
    rivals = [rate for peer, rate in rates.items() if peer in RIVALS]
    if FERRULE in rates and rivals:
        line["vs best"] = f"{rates[FERRULE] / max(rivals):.2f}x"
    if FERRULE in rates and ceiling:
        line["of limit"] = f"{rates[FERRULE] / ceiling:.0%}"
    return line


def floor_seconds(row: Row, results: Results) -> float | None:
    read, written = row["bytes_read"], row["bytes_written"]
    ceiling = results.ceiling("read" if written < read / 100 else "copy")
    return (read + written) / ceiling if ceiling and row["memory_bound"] else None


def op_line(row: Row, results: Results) -> Line:
    name = row["name"]
    seconds = results.values(name, "seconds")
    floor = floor_seconds(row, results)
    shape = " x ".join(str(length) for length in row["shape"] if length > 1)
    line = {"work": row["title"], "shape": f"{shape} {SHORT_DTYPES[row['dtype']]}"}
    line |= peer_cells({peer: time * 1e6 for peer, time in seconds.items()}, results.errors[name])
    line |= ratios({peer: 1 / time for peer, time in seconds.items()}, floor and 1 / floor)
    if floor:
        line["limit"] = number(floor * 1e6)
    if row["ending"] != "discard" and FERRULE in seconds:
        line["kernels"] = f"{results.figures[name][FERRULE]['kernels']:g}"
    return line


def model_line(name: str, phase: str, results: Results) -> Line:
    rates = results.values(name, f"{phase}_tok_s")
    line = {"work": phase, "shape": name.replace("_", " ")}
    line |= peer_cells(rates, results.errors[name])
    ceiling = None
    if phase == "decode" and (ours := results.figures[name].get(FERRULE)):
        line["kernels"] = f"{ours['kernels']:.0f}"
        line["memory"] = f"{ours['memory_ratio']:.2f}x"
        if read := results.ceiling("read"):
            ceiling = read / ours["weight_bytes"]
            line["limit"] = number(ceiling)
    return line | ratios(rates, ceiling)


def table(lines: list[Line], markdown: bool) -> str:
    labels = ["work", "shape"]
    order = [*labels, *PEERS, "limit", "vs best", "of limit", "kernels", "memory"]
    columns = [column for column in order if any(column in line for line in lines)]
    grid = [columns] + [[line.get(column, "-") for column in columns] for line in lines]
    if markdown:
        grid.insert(1, ["---" if column in labels else "---:" for column in columns])
        return "\n".join(f"| {' | '.join(cells)} |" for cells in grid).replace("*", "·")
    for at, column in enumerate(columns):
        width = max(len(cells[at]) for cells in grid)
        for cells in grid:
            cells[at] = cells[at].ljust(width) if column in labels else cells[at].rjust(width)
    return "\n".join("  ".join(cells) for cells in grid)


def render(plan: Plan, results: Results, markdown: bool) -> str:
    def ran(name: str) -> bool:
        return bool(results.figures[name] or results.errors[name])

    def op_lines(odd: bool) -> list[Line]:
        names = [name for name in plan.rows if ran(name) and name.startswith("odd_") == odd]
        return [op_line(plan.rows[name], results) for name in names]

    sections = {
        "Microseconds a call": op_lines(odd=False),
        "Microseconds a call, on odd shapes": op_lines(odd=True),
        f"Tokens a second, {PROMPT_TOKENS} in the prompt and {plan.decode_tokens} generated": [
            model_line(name, phase, results)
            for phase in ("decode", "prefill")
            for name in filter(ran, plan.models)
        ],
    }
    notes = [f"{peer}: {results.about[peer]}" for peer in PEERS if peer in results.about]
    for kind in ("read", "copy"):
        if ceiling := results.ceiling(kind):
            notes.append(f"{kind} ceiling: {number(ceiling / 1e9)} GB/s")
    failed = defaultdict(list)
    for name, errors in results.errors.items():
        for peer, error in errors.items():
            failed[peer, error].append(name)
    notes += [f"{peer} failed on {', '.join(at)}: {error}" for (peer, error), at in failed.items()]

    parts = [f"{title}:\n\n{table(lines, markdown)}" for title, lines in sections.items() if lines]
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)])
