"""The request bodies that /docs shows. In this order, each works once its ids are filled in."""

import random
from typing import Any


def _cohort() -> str:
    """Eighty made-up patients: enough of each outcome to run on."""
    draw = random.Random(0).randint
    rows = [
        f"{draw(40, 85) + 8 * died},{draw(10, 40) + 12 * died},{draw(60, 110) + 6 * died},{died}"
        for died in [0, 0, 1, 0, 1] * 16
    ]
    return "\n".join(["age,urea,pulse,died", *rows, ""])


_PUBLICATION = {"experiment": "EXPERIMENT_ID", "reason": "Agreed in committee"}

BODIES: dict[str, Any] = {
    "POST /projects": {"name": "cardiology"},
    "POST /keys": {"name": "ward-dashboard", "scopes": ["rankings:read"]},
    "POST /datasets": _cohort(),
    "PUT /datasets/{id}/dictionary": {
        "urea": {
            "label": "Blood urea nitrogen",
            "unit": "mg/dL",
            "codings": [{"system": "http://loinc.org", "code": "3094-0"}],
        }
    },
    "POST /experiments": {
        "dataset": "DATASET_ID",
        "target": "died",
        "selectors": ["anova"],
        "classifiers": ["logistic"],
    },
    "POST /rankings/{name}/preview": _PUBLICATION,
    "POST /rankings/{name}/versions": _PUBLICATION,
    "POST /rankings/{name}/predictions": {"rows": [{"age": 71, "urea": 34, "pulse": None}]},
    "POST /rankings/{name}/validations": {"dataset": "DATASET_ID"},
    "POST /validations/{id}/publication": {"reason": "Mortality has fallen since it was fitted"},
    "PUT /rankings/{name}/readers": {"readers": ["*"], "reason": "For every ward"},
    "POST /rankings/{name}/withdrawal": {"reason": "The assay has changed"},
    "PUT /rankings/{name}": {"version": 1, "reason": "The old assay is back"},
}
