"""The emulator's speed beside the peers'. Runs alternate, and each figure is their median."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from .commands import CORES, ferry, peer, table
from .models import Files, photos_in
from .peers import PEERS

RUNTIMES = {"ferry": "Ferry"} | PEERS
Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    title: str
    figures: Figures  # By runtime.
    more_is_better: bool = False

    def ratio(self) -> float:
        """Over the faster peer: above 1, Ferry is ahead."""
        peers = [self.figures[name] for name in PEERS]
        ours = self.figures["ferry"]
        return ours / max(peers) if self.more_is_better else min(peers) / ours


def alternate(rounds: int, measure: Callable[[str], Figures]) -> dict[str, Figures]:
    """By kind of figure, then by runtime."""
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        for runtime in RUNTIMES:
            for kind, figure in measure(runtime).items():
                runs[kind][runtime].append(figure)
    return {kind: {name: median(it) for name, it in seen.items()} for kind, seen in runs.items()}


def steady_state(model: object, files: Files, threads: int, runtime: str) -> Figures:
    options = ("--threads", threads, "--seconds", 2)
    if runtime != "ferry":
        return dict(peer(runtime, getattr(files, runtime), *options))
    result = json.loads(
        ferry("bench", model, "--device", "emu", "--format", "json", *options).output
    )
    return {
        "latency_ms": result["latency_ms"]["p50"],
        "images_per_second": result["images_per_second"],
    }


def network_rows(title: str, model: object, files: Files, rounds: int) -> list[Row]:
    one = alternate(rounds, partial(steady_state, model, files, 1))
    every = alternate(rounds, partial(steady_state, model, files, CORES))
    return [
        Row(f"{title}: latency on 1 thread, ms", one["latency_ms"]),
        Row(f"{title}: latency on {CORES} threads, ms", every["latency_ms"]),
        Row(f"{title}: images/s on {CORES} threads", every["images_per_second"], True),
    ]


def command_rows(files: Files, photos: Path, rounds: int) -> list[Row]:
    """Ferry from start to exit; a peer without Python's start or its own import."""

    def milliseconds(path: Path, runtime: str) -> Figures:
        if runtime == "ferry":
            return {"ms": 1000 * ferry("classify", "--device", "emu", path).seconds}
        task = ("--folder", path) if path.is_dir() else ()
        return {
            "ms": 1000
            * peer(runtime, getattr(files, runtime), "--threads", CORES, *task)["seconds"]
        }

    folder = photos_in(photos)
    milliseconds(folder[0], "ferry")  # Fills the cache.
    return [
        Row(f"ResNet-50: {title}, ms", alternate(rounds, partial(milliseconds, path))["ms"])
        for title, path in [("first answer", folder[0]), (f"{len(folder)} JPEGs to labels", photos)]
    ]


def speed_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        figures = [row.figures[name] for name in RUNTIMES]
        texts = [f"{it:,.0f}" if it >= 100 else f"{it:.3g}" for it in figures]
        return [row.title, *texts, f"**{row.ratio():.2f}**"]

    return table([["", *RUNTIMES.values(), "Ferry over the faster"], *map(cells, rows)])


def draw_chart(rows: list[Row], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ferry"})
    figure = Figure(figsize=(8, 0.3 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [row.title.removesuffix(", ms") for row in rows], [row.ratio() for row in rows]
    )
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Emulator's speed over the faster peer's")
    figure.savefig(path, metadata={"Date": None})
