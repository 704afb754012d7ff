"""A profile as text, and as a Chrome trace."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .results import Event, Profile


def tables(profile: Profile, compilations: int, compile_seconds: float, rows: int | None) -> str:
    kernels, transfers = profile.kernels, profile.transfers
    computing, copying = sum(row.seconds for row in kernels), sum(row.seconds for row in transfers)
    summary = (
        f"{_ms(profile.seconds)} ms in all: kernels {_ms(computing)} ({sum(row.calls for row in kernels):,}), "
        f"transfers {_ms(copying)} ({sum(row.calls for row in transfers):,}), "
        f"compilations {_ms(compile_seconds)} ({compilations:,})"
    )
    by_kernel = [
        (_ms(seconds), f"{seconds / (computing or 1):.0%}", f"{calls:,}", device, name)
        for name, device, calls, seconds in kernels
    ]
    by_line = [
        (_ms(seconds), _ms(backward), f"{calls:,}", _short(line)) for line, calls, seconds, backward in profile.lines
    ]
    copies = [
        (_ms(seconds), f"{size:,}", f"{calls:,}", route, _short(line))
        for route, line, calls, size, seconds in transfers
    ]
    traces = [(_ms(each.seconds), each.function, "; ".join(each.causes)) for each in profile.compilations]
    parts = [
        summary,
        _table(("ms", "share", "calls", "device", "kernel"), by_kernel, rows),
        _table(("ms", "backward", "calls", "line"), by_line, rows),
        _table(("ms", "bytes", "calls", "transfer", "line"), copies, rows),
        _table(("ms", "compiled", "because"), traces, rows),
    ]
    return "\n\n".join(filter(None, parts))


def save_trace(
    path: str | os.PathLike[str], events: Sequence[tuple[Event, Sequence[str]]], zero: float, dropped: int
) -> None:
    """Each thread has a track for each device, and one for compiling."""
    process = os.getpid()
    threads: dict[int, int] = {}
    tracks: dict[str, int] = {}
    entries: list[dict[str, Any]] = []
    for event, causes in events:
        thread = threads.setdefault(event.thread, len(threads))
        track = (event.device or "compiling") + (f", thread {thread + 1}" if thread else "")
        details = {
            "lines": list({origin.line: None for origin in event.origins}),
            "backward": any(origin.backward for origin in event.origins),
            "shape": event.shape,
            "bytes": event.bytes,
            "causes": causes,
        }
        entries.append(
            {"ph": "X", "cat": event.kind, "name": event.name, "pid": process}
            | {"tid": tracks.setdefault(track, len(tracks) + 1)}
            | {"ts": 1e6 * (event.start - zero), "dur": 1e6 * (event.stop - event.start)}
            | {"args": {key: value for key, value in details.items() if value}}
        )
    for track, number in tracks.items():
        entries.append({"ph": "M", "name": "thread_name", "pid": process, "tid": number, "args": {"name": track}})
    Path(path).write_text(json.dumps({"traceEvents": entries, "otherData": {"dropped_events": dropped}}), "utf-8")


def _table(heads: tuple[str, ...], rows: Sequence[tuple[str, ...]], most: int | None) -> str:
    if not rows:
        return ""
    shown = [heads, *rows[:most]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in shown]
    return "\n".join(lines + [f"and {len(rows) - len(shown) + 1:,} more"] * (len(rows) >= len(shown)))


def _ms(seconds: float) -> str:
    return f"{1e3 * seconds:,.3f}"


def _short(line: str) -> str:
    return line.removeprefix(f"{Path.cwd()}{os.sep}")
