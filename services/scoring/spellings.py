"""How featpick reads the cells that a feature's column usually holds, worked out beforehand."""

from itertools import chain

import pyarrow as pa

from featpick.services.cohort.schema import FeatureSchema
from featpick.services.columns import notations
from featpick.services.columns.definitions import MAIN, FeatureDefinition
from featpick.services.columns.labels import OPPOSITES, key_of
from featpick.services.tables.numbers import parse_number, spell_number
from featpick.services.tables.spelling import MISSING, UNKNOWN
from featpick.services.tables.table import Table


def usual_readings(schema: FeatureSchema, feature: FeatureDefinition) -> dict[str, float]:
    """What featpick reads for each spelling that the feature's column is likely to hold.

    A gap is NaN. Text that a number cannot be read from is left out.
    """
    entry = schema.dictionary.get(feature.name)
    cells = [
        *(level for level in feature.levels if level is not None),
        *chain(MISSING, UNKNOWN, schema.missing_values, feature.missing_codes),
        *chain(*chain(*OPPOSITES), notations.TICKS, dict(feature.words)),
        *((*(entry.levels or ()), *(entry.missing or ())) if entry else ()),
        *("inf", "-inf", "infinity", "-infinity", "Unknown", "NA"),
    ]
    spellings = {key_of(cell) for cell in cells} | {each for each in cells if isinstance(each, str)}
    spellings |= {str(int(each)) for each in spellings if each.isdecimal()}
    numbers = [float(found.value) for each in spellings if (found := parse_number(each, "."))]
    ordered = sorted({*spellings, *map(repr, numbers), *map(spell_number, numbers)})
    own = schema.restricted([feature.name])
    table = Table({feature.name: pa.chunked_array([ordered])}, len(ordered))
    values, unreadable = own.read({MAIN: table}).values[:, 0], own.unreadable(table)
    return {
        spelling: float(values[row])
        for row, spelling in enumerate(ordered)
        if row not in unreadable.get(feature.name, ())
    }
