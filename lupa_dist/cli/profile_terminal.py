"""A profile for a terminal: the verdict, its causes, the columns, and what was not checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from rich.text import Text as Styled

from lupa_dist.cli.column_table import column_table
from lupa_dist.cli.terminal import SEVERITY_STYLES, Screen
from lupa_dist.privacy.protection import Protection
from lupa_dist.results.causes import Cause, Record, summarise
from lupa_dist.results.first_lines import first_line_remarks
from lupa_dist.results.profile import Perfil
from lupa_dist.results.row_names import row_names
from lupa_dist.results.titles import title

_LINES = 40
"""The length of the summary, besides a line for each column. Only checks that failed can take it further."""
_CAUSES_TOLD = 5
_GAPS_TOLD = 3
_ROWS = 5
_SHORT_TABLE = 15


def print_profile(profile: Perfil, everything: bool = False, more: Sequence[Styled] = ()) -> None:
    """`more` goes after the columns, and leaves the causes less room."""
    page = _Page(profile, Screen(profile.meta["idioma"], everything))
    head = page.head()
    rest = [Styled(), *column_table(profile, page.summary.causes, page.screen), *more, Styled(), *page.foot()]
    room = _LINES + len(profile.columnas) - len(head) - len(rest)
    page.screen.print([*head, *(page.all_findings() if everything else page.main_causes(room)), *rest])


class _Page:
    def __init__(self, profile: Perfil, screen: Screen) -> None:
        self.profile, self.screen, self.language = profile, screen, screen.language
        self.summary = summarise(profile)
        self.protection = Protection.of_profiles(profile)

    def head(self) -> list[Styled]:
        screen, meta, general = self.screen, self.profile.meta, self.profile.general
        sizes = {"filas": general["filas"], "columnas": general["columnas"], "pasadas": meta["n_pasadas"]}
        name = meta["nombre"] or screen.say("tabla")
        lines = screen.lines(screen.say("titulo", nombre=name, motor=meta["motor"], **sizes), "bold", 2)
        for key in ("donde", "fraccion"):
            if meta[key] not in (None, 1):
                lines += screen.lines(screen.say(key, valor=meta[key]), "yellow", 2)
        for remark in first_line_remarks(meta):
            lines += screen.lines(remark.render(self.language), "yellow", 3)
        if incremental := meta.get("incremental"):
            why = incremental.get("motivo") or incremental["modo"]
            lines += screen.lines(screen.say("incremental", n=meta["filas_leidas"], motivo=why), "dim", 3)
        return [*lines, *self._verdict()]

    def _verdict(self) -> list[Styled]:
        style = SEVERITY_STYLES.get(self.summary.verdict, "yellow")
        return self.screen.lines(self.summary.sentence(self.language), f"bold {style}", None)

    def main_causes(self, room: int) -> list[Styled]:
        """As many as fit are told. The others have a line each or, failing that, a line in all."""
        causes = [*self.summary.causes, *self.summary.accepted]
        headings = [self._heading(cause) for cause in causes]
        stories = [self._story(cause) for cause in self.summary.causes[:_CAUSES_TOLD]]
        for named in range(len(causes), -1, -1):
            for told in range(min(len(stories), named), min(len(stories), named, 1) - 1, -1):
                lines = [line for place in range(told) for line in (Styled(), *headings[place], *stories[place])]
                lines += [Styled()] * (told < len(causes)) + [*chain(*headings[told:named])]
                if others := [cause.title(self.language) for cause in causes[named:]]:
                    lines += self.screen.lines(self.screen.say("mas_causas", n=len(others), titulos=others))
                if len(lines) <= room:
                    return lines
        return lines

    def all_findings(self) -> Iterator[Styled]:
        screen, summary = self.screen, self.summary
        for cause in (*summary.causes, *summary.accepted, *summary.remarks):
            yield from (Styled(), *self._heading(cause))
            for finding in cause.findings:
                yield from self._finding(finding, named=True)
                for effect in cause.explained:
                    if effect["explicado_por"] == finding["id_hallazgo"]:
                        yield from self._finding(effect, named=True, lead="explica")
            for advice in dict.fromkeys(finding["sugerencia"] for finding in cause.findings):
                yield from screen.details(advice, "italic")

    def _heading(self, cause: Cause) -> list[Styled]:
        screen, is_accepted = self.screen, cause in self.summary.accepted
        states = dict.fromkeys(each["estado"] for each in cause.findings if each["estado"] != "calculado")
        notes = [title("estado", state, self.language) for state in states] + [screen.say("aceptado")] * is_accepted
        label = screen.say("etiqueta_aceptado") if is_accepted else title("severidad", cause.severity, self.language)
        style = "dim" if is_accepted or cause.severity == "ok" else SEVERITY_STYLES[cause.severity]
        places = _places(cause.findings)
        about = screen.columns(places)
        if len(places) == 1 and len(cause.columns) > 1:
            about = ", ".join(cause.columns)
        elif len(places) > 1 and any(len(each["columnas"]) > 1 for each in cause.findings):
            about = screen.say("n_hallazgos", n=len(cause.findings))
        tag = cause.kind + "".join(f" ({note})" for note in notes)
        return screen.heading(label, style, cause.title(self.language), about, tag)

    def _story(self, cause: Cause) -> list[Styled]:
        """One finding stands for the cause: the worst whose values may be shown."""
        screen = self.screen
        first = min((each for each in cause.findings if each["severidad"] == cause.severity), key=self._is_hidden)
        others = [place for place in _places(cause.findings) if place != first["columna"]]
        lines = self._finding(first, named=bool(others))
        if others:
            lines += screen.details(screen.say("tambien", columnas=others), "dim")
        if kinds := dict.fromkeys(title("hallazgo", each["tipo_hallazgo"], self.language) for each in cause.explained):
            lines += screen.details(screen.say("explica", efectos=list(kinds)), "dim")
        return lines + screen.details(first["sugerencia"], "italic", 2)

    def _is_hidden(self, finding: Record) -> bool:
        return bool(finding["columnas"]) and self.protection.hides(*finding["columnas"])

    def _finding(self, finding: Record, named: bool, lead: str | None = None) -> list[Styled]:
        screen, told = self.screen, finding["descripcion"]
        if named and finding["columna"]:
            told = f"{finding['columna'] if screen.everything else screen.cut(finding['columna'], 30)}: {told}"
        evidence = screen.say("valores_protegidos") if self._is_hidden(finding) else finding["evidencia"]
        lines = screen.details(screen.say(lead, efectos=told) if lead else told, most=2)
        lines += screen.details(evidence, "dim", 2) if evidence else []
        if rows := row_names(finding["trazabilidad"], self.profile.meta):
            lines += screen.details(rows.listed(_ROWS).render(self.language), "dim")
        return lines

    def foot(self) -> list[Styled]:
        screen, summary, lines = self.screen, self.summary, []
        for (check, reason), columns in _alike(summary.failed).items():
            lines += screen.heading(screen.say("fallo"), "bold red", self._check(check), screen.columns(columns), check)
            lines += screen.details(", ".join(columns), most=2) if len(columns) > 1 else []
            lines += screen.details(reason, most=None)
        for remedy in dict.fromkeys(gap["como_resolverlo"] for gap in summary.failed):
            lines += screen.details(remedy, "italic", None)
        if screen.everything:
            lines += self._all_gaps("no_comprobado_entero", summary.not_run)
            lines += self._all_gaps("no_aplican", summary.not_applicable)
        else:
            lines += [*self._main_gaps(), *self._counts()]
        # Where the top has scrolled away, the last line still answers.
        return lines + (self._verdict() if screen.everything or len(self.profile.columnas) > _SHORT_TABLE else [])

    def _check(self, name: str) -> str:
        return title("hallazgo", name, self.language)

    def _main_gaps(self) -> list[Styled]:
        screen, gaps = self.screen, self.summary.not_run
        checks = list(dict.fromkeys(gap["diagnostico"] for gap in gaps))
        lines = screen.lines(screen.say("no_comprobado_entero"), "bold") if gaps else []
        for check in checks[:_GAPS_TOLD]:
            alike = [gap for gap in gaps if gap["diagnostico"] == check]
            where = screen.cut(screen.columns(_places(alike)), 20)
            named = self._check(check) + f" ({where})" * bool(where)
            lines += screen.lines(f"{named}: {alike[0]['motivo']}", most=2, indent=2)
        if others := [self._check(check) for check in checks[_GAPS_TOLD:]]:
            lines += screen.lines(screen.say("mas_causas", n=len(others), titulos=others), indent=2)
        return lines

    def _all_gaps(self, heading: str, gaps: list[Record]) -> list[Styled]:
        screen = self.screen
        lines = screen.lines(screen.say(heading), "bold") if gaps else []
        remedies = {(gap["diagnostico"], gap["motivo"]): gap["como_resolverlo"] for gap in gaps}
        for (check, reason), columns in _alike(gaps).items():
            lines += screen.lines(self._check(check) + (f": {', '.join(columns)}" if columns else ""), indent=2)
            lines += screen.lines(f"{reason} {remedies[check, reason]}", "dim", indent=4)
        return lines + [Styled()] * bool(gaps)

    def _counts(self) -> list[Styled]:
        screen, summary = self.screen, self.summary
        counts = {
            "notas": sum(len(cause.findings) + len(cause.explained) for cause in summary.remarks),
            "explicados": sum(len(cause.explained) for cause in (*summary.causes, *summary.accepted)),
            "n_no_aplican": len(summary.not_applicable),
        }
        told = [screen.say(key, n=count) for key, count in counts.items() if count]
        lines = screen.lines(screen.say("ocultos", cuentas=told), "dim", 2) if told else []
        return lines + screen.lines(screen.say("todo"), "dim")


def _places(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(each["columna"] for each in records if each["columna"]))


def _alike(gaps: list[Record]) -> dict[tuple[str, str], list[str]]:
    """The columns of each check and reason."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for gap in gaps:
        groups.setdefault((gap["diagnostico"], gap["motivo"]), []).append(gap)
    return {key: _places(group) for key, group in groups.items()}
