"""The target of each kind of outcome."""

from typing import Annotated, get_args

from pydantic import Field

from featpick.services.metrics.predictions import Link
from featpick.services.outcomes.base import Outcome
from featpick.services.scoring.outcomes.classes import ClassTarget
from featpick.services.scoring.outcomes.continuous import ContinuousTarget
from featpick.services.scoring.outcomes.survival import SurvivalTarget
from featpick.services.spec.fields import Spec
from featpick.services.spec.outcomes import OutcomeKind

Target = Annotated[ClassTarget | SurvivalTarget | ContinuousTarget, Field(discriminator="kind")]


TARGETS: dict[OutcomeKind, type[Target]] = {
    each.model_fields["kind"].default: each for each in get_args(get_args(Target)[0])
}


def target_of(outcome: Outcome, link: Link, spec: Spec) -> Target:
    """For scores to which the lone model's `link.scaling()` has been applied."""
    return TARGETS[outcome.kind].of(outcome, link, spec)
