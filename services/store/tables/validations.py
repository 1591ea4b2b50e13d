"""What a finished validation found. Its job is a row of `experiments` that names a ranking."""

from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base
from featpick.services.store.tables.results import OfExperiment


class ValidationResult(OfExperiment, Base):
    __tablename__ = "validation_results"

    document: Mapped[str]
    recalibrated: Mapped[str | None] = mapped_column(deferred=True)  # a model's JSON
