"""Every kind of model, by the name under which it is asked for and stored."""

from nearfit_core.modeling.kind import Kind
from nearfit_core.models.auto import AUTO
from nearfit_core.models.linear import LINEAR, LOGISTIC
from nearfit_core.models.neighbors import KNN
from nearfit_core.models.network import NETWORK

KINDS: dict[str, Kind] = {kind.name: kind for kind in (AUTO, LINEAR, LOGISTIC, KNN, NETWORK)}
