"""What an experiment leaves behind."""

from dataclasses import dataclass
from typing import Self

from featpick.services.evaluation.choice.arms import Arms
from featpick.services.evaluation.summary.assembly import assemble
from featpick.services.evaluation.summary.events import with_events
from featpick.services.results.document import Results
from featpick.services.scoring.cards import score_card
from featpick.services.scoring.evidence import Evidence
from featpick.services.scoring.final_model import FinalModel


@dataclass(frozen=True)
class Products:
    results: Results
    model: FinalModel | None  # None if nothing is recommended, or a warning says why not

    @classmethod
    def of(cls, arms: Arms) -> Self:
        results = with_events(assemble(arms), arms.study.cohort)
        if not (results.recommendation and (model := arms.outputs.final.model)):
            return cls(results, None)
        tables = {"effects": arms.outputs.final.effects, "score_card": score_card(model)}
        chosen = results.recommendation.model_copy(update=tables)
        results = results.model_copy(update={"recommendation": chosen})
        return cls(results, model.model_copy(update={"evidence": Evidence.of(results)}))
