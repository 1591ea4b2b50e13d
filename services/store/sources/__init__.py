"""Datasets named by reference: `file:`, `https:`, `s3:` or `sql:`, under a configured source."""

from featpick.services.store.sources.event_folders import with_omop_views
from featpick.services.store.sources.fetching import check_reference, snapshot
from featpick.services.store.sources.references import is_reference

__all__ = ["check_reference", "is_reference", "snapshot", "with_omop_views"]
