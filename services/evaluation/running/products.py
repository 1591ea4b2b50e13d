"""What an experiment leaves behind."""

from dataclasses import dataclass
from typing import Self

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.summary.assembly import assemble
from featpick.services.results.document import Results
from featpick.services.scoring.evidence import Evidence
from featpick.services.scoring.final_model import FinalModel


@dataclass(frozen=True)
class Products:
    results: Results
    model: FinalModel | None  # None if nothing is recommended, or a warning says why not

    @classmethod
    def of(cls, arms: Arms) -> Self:
        results = assemble(arms)
        model = arms.outputs.final.model if results.recommendation else None
        return cls(results, model and model.model_copy(update={"evidence": Evidence.of(results)}))
