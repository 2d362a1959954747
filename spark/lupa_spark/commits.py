"""The log of a Delta table, as delta-spark tells it."""

from __future__ import annotations

import datetime
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from lupa_dist.engine import Origin, Table
from lupa_dist.engine.changes import Action, FileChange, file_changes
from lupa_dist.engine.commits import Commit, Constraints, Effect, Rescan, Span
from lupa_dist.engine.faults import InputChanged
from lupa_dist.engine.partition_keys import SEPARATOR
from lupa_dist.lazy import lazy
from lupa_spark.causes import cause_of
from lupa_spark.sources import quoted
from lupa_spark.table import SparkTable, engine_errors

_NO_DATA = re.compile(
    r"OPTIMIZE|REORG|VACUUM.*|(UN)?SET TBLPROPERTIES|(ADD|DROP) (CONSTRAINT|FEATURE)|(ADD|CHANGE) COLUMNS?"
    r"|UPGRADE PROTOCOL|CLUSTER BY|COMPUTE STATS|UPDATE (FIELD|TABLE|COLUMN) METADATA|CREATE TABLE"
)
_UNMAPS = re.compile(r"(DROP|RENAME|REPLACE) COLUMNS?")
_GONE = re.compile(r"PATH_NOT_FOUND|FILE_NOT_EXIST|FileNotFoundException|DELTA_FILE_NOT_FOUND")
_TOO_OLD = re.compile(r"BEYOND_DELETED_FILE_RETENTION")
_REFUSED = re.compile(r"LOCATION_OVERLAP|PERMISSION|Unauthorized|Security|AccessControl|access was denied|\bUC_")
_ADDS = "add struct<path: string, dataChange: boolean, deletionVector: struct<cardinality: long>>"
_FILE = (
    "struct<path: string, dataChange: boolean, partitionValues: map<string, string>, stats: string, "
    "extendedFileMetadata: boolean>"
)
_STRICT = {"ignoreMissingFiles": "false", "ignoreCorruptFiles": "false"}
_GAINED = {"addedrows", "outputrows", "targetrowsinserted"}
_REWRITTEN = {"removedfiles", "deletedrows", "updatedrows", "targetrowsupdated", "targetrowsdeleted"}
_PAGES = (50, 10_000)


class SparkLog:
    """`place` is a path as Spark takes it, or the parts of a table's name."""

    def __init__(self, session: SparkSession, place: str | list[str], origin: Origin) -> None:
        self._session, self._place, self._origin = session, place, origin
        self._identifier = quoted("delta", place) if isinstance(place, str) else quoted(*place)
        with engine_errors():
            detail = session.sql(f"DESCRIBE DETAIL {self._identifier}")
            self._detail = detail.withColumn("createdAt", F.unix_millis("createdAt")).collect()[0]
        self.id = str(self._detail["id"])
        self.created = _instant(self._detail["createdAt"]) if self._detail["createdAt"] else None
        self.partition_columns = list(self._detail["partitionColumns"])
        self._pages: dict[int, list[Any]] = {}

    def commits(self) -> Iterator[Commit]:
        """A short page of the history first, since that is nearly always enough."""
        version = self._origin.version or 0
        for size in _PAGES:
            for row in self._page(size):
                if row["version"] == version:
                    operation = row["operation"] or "?"
                    effect = _effect(operation, row["operationParameters"] or {}, row["operationMetrics"] or {})
                    yield Commit(version, _instant(row["millis"]), operation, effect)
                    version -= 1
            if len(self._page(size)) < size:
                return

    def added(self, spans: Sequence[Span]) -> Table:
        """Through the change feed if it covers them, and otherwise from the files that the commits added."""
        has_feed = self._detail["properties"].get("delta.enableChangeDataFeed", "").lower() == "true"
        late_feed = has_feed and self._feed_began_after(spans[0][0])
        refusals = [Rescan("cambios_posteriores")] if late_feed else []
        for route in (self._changes, self._new_files) if has_feed and not late_feed else (self._new_files,):
            try:
                frame = route(spans)
                columns = frame.columns
            except Exception as error:
                refusals.append(error if isinstance(error, Rescan) else _refusal(error))
                continue
            with engine_errors():
                if columns != self._current.columns:
                    raise Rescan("esquema")
            return SparkTable.of_frame(frame, Origin("delta"))
        raise refusals[0]

    def changed_files(self, versions: Sequence[int], *, describe_removed: bool = False) -> list[FileChange]:
        """From the log's own files or, where those are out of reach or name columns otherwise, the change feed."""

        def earlier(paths: set[str]) -> list[Action]:
            return self._actions([commit.version for commit in self.commits()], F.col("add.path").isin(*paths))

        properties, refusal = self._detail["properties"], Rescan("sin_registro_de_cambios")
        routes = []
        if properties.get("delta.columnMapping.mode", "none") == "none" and self._detail["location"]:
            changes = F.col("add.dataChange") | F.col("remove.dataChange")
            routes.append(
                lambda: file_changes(
                    self._actions(versions, changes), {}, self.partition_columns, earlier if describe_removed else None
                )
            )
        if properties.get("delta.enableChangeDataFeed", "").lower() == "true":
            routes.append(lambda: self._changes_in_feed(versions))
        for route in routes:
            try:
                return route() if versions else []
            except Exception as error:
                refusal = _refusal(error)
        raise refusal

    def _actions(self, versions: Sequence[int], wanted: Column) -> list[Action]:
        reader = self._session.read.schema(f"add {_FILE}, remove {_FILE}").options(mode="FAILFAST", **_STRICT)
        frame = reader.json([self._commit_file(version) for version in versions])
        rows = frame.select("add", "remove", "_metadata.file_name").filter(wanted).collect()
        return [(int(row["file_name"].partition(".")[0]), row.asDict(recursive=True)) for row in rows]

    def _changes_in_feed(self, versions: Sequence[int]) -> list[FileChange]:
        """Each commit's changed rows in each partition stand for a file."""
        feed = self._load(readChangeFeed="true", startingVersion=min(versions), endingVersion=max(versions))
        kinds = dict(self._current.dtypes)
        dated = [name for name, kind in kinds.items() if kind.startswith(("date", "timestamp"))]

        def text(name: str, cells: Column) -> Column:
            zoned = kinds[name] == "timestamp"
            return F.date_format(cells, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX") if zoned else cells.cast("string")

        cells = {name: F.col(quoted(name)) for name in kinds}
        groups = feed.groupBy("_commit_version", *(text(name, cells[name]) for name in self.partition_columns))
        ends = [F.array(text(name, F.min(cells[name])), text(name, F.max(cells[name]))) for name in dated]
        found = []
        for version, *values in groups.agg(F.count("*"), *ends, *(F.count(cells[name]) for name in dated)).collect():
            partition, (rows, *figures) = values[: len(self.partition_columns)], values[len(self.partition_columns) :]
            bounds = {name: tuple(pair) for name, pair in zip(dated, figures, strict=False) if pair[0]}
            nulls = {name: rows - count for name, count in zip(dated, figures[len(dated) :], strict=True)}
            keys = dict(zip(self.partition_columns, partition, strict=True))
            found.append(FileChange(version, True, "", keys, bounds, nulls, rows))
        return found

    def partitions(self, columns: Sequence[str], limit: int) -> list[str]:
        """No stored column is read."""
        cells = [F.col(quoted(name)) for name in columns]
        with engine_errors():
            first = self._current.select(*cells).distinct().orderBy(*(cell.asc_nulls_last() for cell in cells))
            return list(dict.fromkeys(row[0] for row in first.limit(limit).select(_key(columns)).collect()))

    def in_partitions(self, columns: Sequence[str], keys: Collection[str]) -> Table:
        with engine_errors():
            return SparkTable.of_frame(self._current.filter(_key(columns).isin(list(keys))), Origin("delta"))

    def _commit_file(self, version: int) -> str:
        return f"{unquote(self._detail['location']).rstrip('/')}/_delta_log/{version:020}.json"

    def unread(self, spans: Sequence[Span], error: Exception) -> Rescan:
        if isinstance(error, InputChanged):
            return Rescan("archivos")
        return _known_refusal(str(error).rstrip(".")) or Rescan("lectura", causa=str(error))

    def comments(self) -> dict[str, str]:
        return column_comments(self._current)

    def description(self) -> str | None:
        return self._detail["description"] or None

    def constraints(self) -> Constraints:
        with engine_errors():
            required = [field.name for field in self._current.schema if not field.nullable]
        return Constraints.of(required, self._detail["properties"])

    def _feed_began_after(self, version: int) -> bool:
        return any(
            row["version"] > version and "enablechangedatafeed" in str(row["operationParameters"]).lower()
            for row in self._page(max(self._pages, default=_PAGES[0]))
        )

    def _changes(self, spans: Sequence[Span]) -> DataFrame:
        frame = self._load(readChangeFeed="true", startingVersion=spans[0][0] + 1, endingVersion=spans[-1][1])
        return frame.drop("_change_type", "_commit_version", "_commit_timestamp")

    def _new_files(self, spans: Sequence[Span]) -> DataFrame:
        """Appended files are plain Parquet unless columns are mapped, and their folders name their partitions."""
        if self._detail["properties"].get("delta.columnMapping.mode", "none") != "none":
            raise Rescan("sin_registro_de_cambios")
        if not self._detail["location"]:
            raise Rescan("sin_acceso", causa="DESCRIBE DETAIL")
        try:
            files = self._logged_files(spans)
        except Rescan:
            raise
        except Exception:
            files = self._files_by_version(spans)
        folders = [f"/{name}=" for name in self._detail["partitionColumns"]]
        # Spark would take these for a pattern, and would decode an escape past ASCII as one character per byte.
        odd = re.compile(r"[*?\[\]{}\\]|%[89A-Fa-f]")
        if not files or any(odd.search(file) or not all(folder in file for folder in folders) for file in files):
            raise Rescan("sin_registro_de_cambios")
        reader = self._session.read.schema(self._current.schema).option("basePath", unquote(self._detail["location"]))
        return reader.options(**_STRICT).parquet(*files).select(*(F.col(quoted(n)) for n in self._current.columns))

    def _logged_files(self, spans: Sequence[Span]) -> list[str]:
        """From the commits, which last for 30 days, while earlier versions may be read for 7."""
        root = unquote(self._detail["location"]).rstrip("/")
        commits = [self._commit_file(n + 1) for start, end in spans for n in range(start, end)]
        reader = self._session.read.schema(_ADDS).options(mode="FAILFAST", **_STRICT)
        adds = reader.json(commits).filter("add.dataChange").select("add.*").collect()
        if any(add["deletionVector"] for add in adds):
            raise Rescan("sin_registro_de_cambios")
        paths = sorted(unquote(add["path"]) for add in adds)
        return [path if re.match(r"\w+:/|/", path) else f"{root}/{path}" for path in paths]

    def _files_by_version(self, spans: Sequence[Span]) -> list[str]:
        """For a platform that lets no one read the log's own files."""
        files: list[str] = []
        for start, end in spans:
            before, after = (set(self._load(versionAsOf=version).inputFiles()) for version in (start, end))
            if not before < after:
                raise Rescan("sin_registro_de_cambios")
            files += sorted(map(unquote, after - before))
        return files

    @lazy
    def _current(self) -> DataFrame:
        return self._load(versionAsOf=self._origin.version)

    def _load(self, **options: Any) -> DataFrame:
        reader = self._session.read.options(**options)
        return (
            reader.format("delta").load(self._place) if isinstance(self._place, str) else reader.table(self._identifier)
        )

    def _page(self, size: int) -> list[Any]:
        if size not in self._pages:
            with engine_errors():
                history = self._session.sql(f"DESCRIBE HISTORY {self._identifier} LIMIT {size}")
                named = ("version", "operation", "operationParameters", "operationMetrics")
                rows = history.select(*named, F.unix_millis("timestamp").alias("millis")).collect()
            self._pages[size] = sorted(rows, key=lambda row: -row["version"])
        return self._pages[size]


def column_comments(frame: DataFrame) -> dict[str, str]:
    return {each.name: each.metadata["comment"] for each in frame.schema if each.metadata.get("comment")}


def _key(columns: Sequence[str]) -> Column:
    """As `partition_keys` spells it."""
    return F.concat_ws(SEPARATOR, *(F.coalesce(F.col(quoted(name)).cast("string"), F.lit("")) for name in columns))


def _refusal(error: Exception) -> Rescan:
    cause = cause_of(error)
    return _known_refusal(cause, str(error)) or Rescan("lectura", causa=f"Spark: {cause}.")


def _known_refusal(cause: str, text: str = "") -> Rescan | None:
    """Only `cause` is fit to be shown."""
    if _TOO_OLD.search(cause + text):
        return Rescan("antigua")
    if _REFUSED.search(cause + text):
        return Rescan("sin_acceso", causa=cause)
    return Rescan("archivos") if _GONE.search(cause + text) else None


def _effect(operation: str, parameters: Mapping[str, str], metrics: Mapping[str, str]) -> Effect:
    """What is not known to be harmless counts as a change. Writers spell their metrics differently."""
    if _NO_DATA.fullmatch(operation):
        return "none"
    if _UNMAPS.fullmatch(operation):
        return "columns"
    counts = {name.lower().replace("_", "").removeprefix("num"): value != "0" for name, value in metrics.items()}
    gained, rewritten = ([counts[name] for name in names & counts.keys()] for names in (_GAINED, _REWRITTEN))
    if operation in ("DELETE", "UPDATE", "MERGE"):
        if not rewritten or any(rewritten) or counts.get("targetrowscopied"):
            return "other"
        return "append" if any(gained) else "none"
    mode = (parameters.get("mode") or parameters.get("outputMode") or "").strip('"')
    if operation == "COPY INTO" or (operation in ("WRITE", "STREAMING UPDATE") and mode == "Append"):
        return "append" if any(gained) or not gained else "none"
    return "other"


def _instant(millis: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(millis / 1000, datetime.UTC)
