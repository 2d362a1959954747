"""Moving keyed rows from partitions to buckets, and states to one result."""

from __future__ import annotations

import pickle
import shutil
import sys
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any

import partd
from dask import delayed
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from lupa_dask.scheduler import Scheduler
from lupa_dist.arrays import from_ipc, to_ipc
from lupa_dist.engine import Keyed, States, merge_states
from lupa_dist.engine.threads import at_the_end

Emitter = Callable[[], Iterable[Keyed | States]]
Bucket = Callable[[], Iterator[Keyed]]
_Packed = tuple[int, int, bytes]

_FAN = 32
_WRITE_BYTES = 8 << 20


class Holding(partial[Any]):
    """A partial call that tells Dask the size of the rows that it holds, so that workers spill it."""

    def __sizeof__(self) -> int:
        return sum(map(_size, self.args))


def _size(held: Any) -> int:
    return sum(map(_size, held)) if isinstance(held, list | tuple) else sys.getsizeof(held)


def merged(results: list[Delayed], threads: int = 1) -> Delayed:
    """Neighbours merge in pairs, so partitions that run in order leave one state waiting at each level.

    The last merge has nothing to run beside it, so the threads share its tags.
    """
    while len(results) != 1:
        if len(results) == 2 and threads > 1:
            shares = (delayed(_merge_share, pure=False)(share, threads, *results) for share in range(threads))
            return delayed(merge_states, pure=False)(*shares)
        results = [delayed(merge_states, pure=False)(*results[i : i + 2]) for i in range(0, max(1, len(results)), 2)]
    return results[0]


def _merge_share(share: int, shares: int, *groups: States) -> States:
    tags = sorted(set[int]().union(*groups))
    own = tags[share * len(tags) // shares : (share + 1) * len(tags) // shares]
    return merge_states(*({tag: group[tag] for tag in own if tag in group} for group in groups))


def shuffle(emitters: Sequence[Delayed], buckets: int, scheduler: Scheduler) -> tuple[Delayed, list[Delayed]]:
    """Run each `Emitter`. Gives their merged states, and a `Bucket` for every bucket."""
    if scheduler.client:
        return _between_workers(emitters, buckets)
    disk = delayed(_Disk.create, pure=False)(scheduler.spill_folder)
    # Buckets wait for the merged states. If they waited for each partition, Dask would run those in any order
    # and hold the states of most.
    states = merged([delayed(_write)(disk, emitter) for emitter in emitters], scheduler.threads)
    complete = delayed(_after)(disk, states)
    return states, [delayed(partial)(_read, complete, b) for b in range(buckets)]


def _pack(item: Keyed) -> _Packed:
    return item.bucket, item.tag, to_ipc(item.rows, "lz4")


def _unpack(groups: Iterable[list[_Packed]]) -> Iterator[Keyed]:
    return (Keyed(bucket, tag, from_ipc(rows)) for group in groups for bucket, tag, rows in group)


@dataclass(frozen=True)
class _Disk:
    """A folder of buckets, removed when the last task that needs it lets go, or when the computation fails."""

    store: Any

    @classmethod
    def create(cls, parent: Any) -> _Disk:
        folder = tempfile.mkdtemp(prefix="lupa-", dir=parent)
        disk = cls(partd.File(folder))
        at_the_end(weakref.finalize(disk, shutil.rmtree, folder, ignore_errors=True))
        return disk


def _write(disk: _Disk, emitter: Emitter) -> States:
    states: States = {}
    held: dict[int, list[_Packed]] = {}
    size = 0

    def flush() -> None:
        disk.store.append({str(bucket): pickle.dumps(group) for bucket, group in held.items()})
        held.clear()

    for item in emitter():
        if not isinstance(item, Keyed):
            states = merge_states(states, item)
            continue
        packed = _pack(item)
        held.setdefault(item.bucket, []).append(packed)
        size += len(packed[2])
        if size > _WRITE_BYTES:
            flush()
            size = 0
    flush()
    return states


def _after(disk: _Disk, written: States) -> _Disk:
    return disk


def _read(disk: _Disk, bucket: int) -> Iterator[Keyed]:
    # A bucket that got no rows has no file: appending nothing makes one. It is read as a stream, since
    # its size is not bounded.
    disk.store.append({str(bucket): b""})
    with open(disk.store.filename(str(bucket)), "rb") as file:
        while file.peek(1):
            yield from _unpack([pickle.load(file)])


def _between_workers(emitters: Sequence[Delayed], buckets: int) -> tuple[Delayed, list[Delayed]]:
    """Two stages of tasks, so that the graph does not grow as partitions times buckets.

    Rows travel as task results, which workers spill to disk under memory pressure.
    """
    lanes = min(buckets, _FAN)
    width = -(-buckets // lanes)
    name, count = f"shuffle-{uuid.uuid4().hex}", len(emitters)
    # One layer, written out: a `delayed` for each piece would copy the graph every time.
    graph: dict[Any, Any] = {}

    def split(stage: str, place: tuple[int, ...], outputs: int, *task: Any) -> list[Any]:
        whole = (f"{stage}-{name}", *place)
        pieces = {(f"{stage}-piece-{name}", *place, i): (getitem, whole, i) for i in range(outputs)}
        graph.update({whole: task, **pieces})
        return list(pieces)

    emitted = [split("emit", (i,), lanes + 1, _emit, emitter.key, lanes) for i, emitter in enumerate(emitters)]
    inputs: list[list[Any]] = [[] for _ in range(lanes * width)]
    for lane in range(lanes):
        pieces = [outputs[lane] for outputs in emitted]
        if width == 1:
            inputs[lane] = pieces
            continue
        for start in range(0, count, _FAN):
            regrouped = split("regroup", (lane, start), width, _regroup, pieces[start : start + _FAN], lanes, width)
            for place, piece in enumerate(regrouped):
                inputs[place * lanes + lane].append(piece)
    graph |= {(name, bucket): (Holding, _unpack, inputs[bucket]) for bucket in range(buckets)}
    layers = HighLevelGraph.from_collections(name, graph, emitters)
    states = merged([Delayed(outputs[lanes], layers, layer=name) for outputs in emitted])
    return states, [Delayed((name, bucket), layers, layer=name) for bucket in range(buckets)]


def _emit(emitter: Emitter, lanes: int) -> list[Any]:
    groups: list[list[_Packed]] = [[] for _ in range(lanes)]
    states: States = {}
    for item in emitter():
        if isinstance(item, Keyed):
            groups[item.bucket % lanes].append(_pack(item))
        else:
            states = merge_states(states, item)
    return [*groups, states]


def _regroup(groups: list[list[_Packed]], lanes: int, width: int) -> list[list[_Packed]]:
    return [[item for group in groups for item in group if item[0] // lanes == place] for place in range(width)]
