"""An evaluation as JUnit XML: a test case for each rule."""

from __future__ import annotations

import re
from xml.etree import ElementTree

from lupa_dist.quality.evaluation import Evaluacion
from lupa_dist.quality.measurement import Record
from lupa_dist.quality.short_rules import WARNING

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(evaluation: Evaluacion, name: str) -> bytes:
    """A broken warning and a rule that is not enforced are skipped: they neither pass nor fail the build."""
    rules, root = evaluation.verdicts, ElementTree.Element("testsuites")

    def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k: _NOT_XML.sub("\ufffd", str(v)) for k, v in attributes.items()})

    tags = [_tag(rule) for rule in rules]
    counts = {"failures": tags.count("failure"), "errors": tags.count("error"), "skipped": tags.count("skipped")}
    suite = add(root, "testsuite", name=name, tests=len(rules), **counts)
    for rule, tag in zip(rules, tags, strict=True):
        case = add(suite, "testcase", classname=f"{name}.{rule['perfil']}", name=rule["regla"])
        if tag:
            add(case, tag, message=rule["descripcion"])
        elif rule.get("n_ilegibles") or rule.get("n_incumplen"):
            add(case, "system-out").text = _NOT_XML.sub("\ufffd", rule["descripcion"])
    if evaluation.avisos:
        add(suite, "system-out").text = _NOT_XML.sub("\ufffd", "\n".join(evaluation.avisos))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _tag(rule: Record) -> str | None:
    if rule["cumple"]:
        return None
    return "skipped" if rule["severidad"] == WARNING else "error" if rule["cumple"] is None else "failure"
