"""Every table. Importing this package fills `Base.metadata`."""

from featpick.services.store.tables import access as access
from featpick.services.store.tables import datasets as datasets
from featpick.services.store.tables import jobs as jobs
from featpick.services.store.tables import rankings as rankings
from featpick.services.store.tables import results as results
from featpick.services.store.tables import validations as validations
