"""All that a prediction's reply can hold. A new output is a module, a line here, and its fields."""

from nearfit.operations.predict.outputs.decisions import Decisions
from nearfit.operations.predict.outputs.explanations import Explanations
from nearfit.operations.predict.outputs.intervals import Intervals
from nearfit.operations.predict.outputs.kept import KeptFields
from nearfit.operations.predict.outputs.neighbors import Neighbors
from nearfit.operations.predict.outputs.output import Output
from nearfit.operations.predict.outputs.values import Values

# In the order of a table's columns.
OUTPUTS: tuple[Output, ...] = (
    KeptFields(),
    Values(),
    Intervals(),
    Decisions(),
    Neighbors(),
    Explanations(),
)
