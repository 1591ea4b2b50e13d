"""Small hospital-like tables, and the cohorts that they load as."""

from pathlib import Path

import numpy as np
import pandas as pd

from featpick.services.cohort.building import load_cohort
from featpick.services.spec.fields import Spec
from featpick.services.tables.frames import table_from_frame
from featpick.services.tables.reading import read_table

ROWS = 300


def stays(rows=ROWS, seed=0, **more):
    """Noise but for `lactate`. Each further column is values, or a function of the table."""
    random = np.random.default_rng(seed)
    died = random.random(rows) < 0.3
    lactate = (random.gamma(2, 1, rows) + died).round(2)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 90, rows),
            "lactate": np.where(random.random(rows) < 0.1, np.nan, lactate),
            "base_excess": random.normal(0, 4, rows).round(1) + 0.0,
            "urine": random.gamma(3, 700, rows).round(1),
            "ward": random.choice(["Médecine", "Surgery, general", "ICU"], rows),
            "diagnosis": random.choice(["01214", "250.00", "V58.61"], rows),
            "died": np.where(died, "yes", "no"),
        }
    )
    return frame.assign(**more)


def cycled(*values, rows=ROWS):
    return [values[row % len(values)] for row in range(rows)]


def load(data, others=None, **fields):
    """`data`, and each of `others` by the name that the spec gives it, is a frame or a path."""
    sources = {"main": data, **(others or {})}

    def read(name):
        source = sources[name]
        return read_table(source) if isinstance(source, Path) else table_from_frame(source)

    return load_cohort(Spec.model_validate({"dataset": "main", "target": "died"} | fields), read)


def saved(folder, content):
    """A file with no extension, as an upload has none."""
    path = folder / "upload"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def values_of(cohort, name):
    return cohort.column(cohort.names.index(name))


def levels_of(cohort, name):
    return cohort.levels.get(cohort.names.index(name))


def set_aside(cohort):
    return {exclusion.feature: exclusion.kind for exclusion in cohort.excluded}


def warned(cohort, code):
    return {notice.feature: notice.message for notice in cohort.warnings if notice.code == code}


def assert_same(ours, clean):
    def folded(words):
        return [word.casefold() for word in words]

    assert folded(ours.names) == folded(clean.names)
    assert folded(ours.classes.names) == folded(clean.classes.names)
    assert {j: folded(v) for j, v in ours.levels.items()} == {
        j: folded(v) for j, v in clean.levels.items()
    }
    np.testing.assert_array_equal(ours.values, clean.values)
    np.testing.assert_array_equal(ours.classes.labels, clean.classes.labels)
    np.testing.assert_array_equal(ours.codes.toarray(), clean.codes.toarray())
