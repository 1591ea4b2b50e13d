"""Items' names and standard codes: from a lookup table, OMOP's concepts or MEDS's metadata."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from featpick.services.events.cells import CONCEPT
from featpick.services.events.engine import Engine
from featpick.services.events.relations import EventFile
from featpick.services.events.streams import DataSet
from featpick.services.spec.dictionary import Coding
from featpick.services.spec.events import Lookup
from featpick.services.tables.arrow import from_texts
from featpick.services.tables.spelling import fold, tidy

_OMOP_SYSTEM = "https://fhir-terminology.ohdsi.org"
_SYSTEMS = {
    "loinc": "http://loinc.org",
    "snomed": "http://snomed.info/sct",
    "rxnorm": "http://www.nlm.nih.gov/research/umls/rxnorm",
    "atc": "http://www.whocc.no/atc",
    "icd9cm": "http://hl7.org/fhir/sid/icd-9-cm",
    "icd10": "http://hl7.org/fhir/sid/icd-10",
    "icd10cm": "http://hl7.org/fhir/sid/icd-10-cm",
    "cpt4": "http://www.ama-assn.org/go/cpt",
    "ndc": "http://hl7.org/fhir/sid/ndc",
    "cvx": "http://hl7.org/fhir/sid/cvx",
    "ucum": "http://unitsofmeasure.org",
}
_LONGEST = 300


@dataclass(frozen=True)
class Term:
    name: str | None = None  # takes the code's place in features' names
    label: str | None = None
    codings: tuple[Coding, ...] = ()


def terms_of(engine: Engine, data: DataSet, codes: Iterable[str]) -> dict[str, Term]:
    """What is known of these items, units and results, by their spelling."""
    mapping, codes = data.mapping, sorted(set(codes))
    if mapping.omop:
        return _concepts(engine, data.file("concept"), codes)
    if mapping.meds:
        return _meds_codes(engine, data.file("codes"), codes)
    if mapping.lookup and (file := data.file("lookup")):
        return _looked_up(engine, file, mapping.lookup, str(mapping.item), codes)
    return {}


def _looked_up(
    engine: Engine, file: EventFile, lookup: Lookup, item: str, codes: list[str]
) -> dict[str, Term]:
    """A spreadsheet may have dropped the leading zeros of either table's codes."""
    names = [lookup.key or item, lookup.label, *filter(None, [lookup.code])]
    relation = file.relation(names, "lookup")
    texts = ", ".join(relation.columns[name].text for name in names)
    exact: dict[str, Term] = {}
    for key, label, *code in engine.rows(f"SELECT {texts} FROM {relation.source} ORDER BY place"):
        codings = _codings(lookup.system, code[0] if code else None)
        exact.setdefault(fold(key or ""), Term(_shown(label), _shown(label), codings))
    loose = {_unpadded(key): term for key, term in exact.items()}
    found = ((code, exact.get(fold(code)) or loose.get(_unpadded(fold(code)))) for code in codes)
    return {code: term for code, term in found if term}


def _unpadded(code: str) -> str:
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", code)


def _concepts(engine: Engine, file: EventFile | None, codes: list[str]) -> dict[str, Term]:
    """A unit goes by its UCUM code."""
    terms = {
        code: Term(codings=_codings(_OMOP_SYSTEM, code.removeprefix(CONCEPT)))
        for code in codes
        if code.startswith(CONCEPT)
    }
    if not file:
        return terms
    relation = file.relation(
        ["concept_id", "concept_name", "vocabulary_id", "concept_code"], "concept"
    )
    concept, *others = (column.text for column in relation.columns.values())
    wanted = engine.register({"code": from_texts(list(terms))})
    for code, name, vocabulary, own in engine.rows(
        f"SELECT code, {', '.join(others)} FROM {relation.source} "
        f"JOIN {wanted} ON code = '{CONCEPT}' || {concept} ORDER BY place DESC"
    ):
        system = _SYSTEMS.get(fold(vocabulary or ""))
        codings = _codings(system, own, name) or terms[code].codings
        terms[code] = Term(_shown(own if vocabulary == "UCUM" else name), _shown(name), codings)
    return terms


def _meds_codes(engine: Engine, file: EventFile | None, codes: list[str]) -> dict[str, Term]:
    """A code, or a parent of it, may be a standard one, written like LOINC/2160-0."""
    described: dict[str, tuple[str | None, list[str]]] = {}
    if file:
        relation = file.relation(["code", *filter(file.find, ("description", "parent_codes"))])
        label, parents = map(relation.columns.get, ("description", "parent_codes"))
        for code, text, listed in engine.rows(
            f"SELECT {relation.columns['code'].text}, {label.text if label else 'NULL'}, "
            f"{parents.sql if parents else 'NULL'} FROM {relation.source} ORDER BY place DESC"
        ):
            described[code] = text, listed if isinstance(listed, list) else [listed]
    terms = {}
    for code in codes:
        text, listed = described.get(code, (None, []))
        parts = (re.split("/+", str(each), maxsplit=1) for each in (code, *listed) if each)
        codings = (_codings(_SYSTEMS.get(fold(part[0])), part[-1]) for part in parts if part[1:])
        terms[code] = Term(None, _shown(text), tuple(c for each in codings for c in each))
    return terms


def _shown(text: str | None) -> str | None:
    return tidy(text or "")[:_LONGEST] or None


def _codings(system: str | None, code: str | None, name: str | None = None) -> tuple[Coding, ...]:
    shown = _shown(code)
    return (Coding(system=system, code=shown, display=_shown(name)),) if system and shown else ()
