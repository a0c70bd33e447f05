from typing import Annotated

from prefect import flow
from pydantic import Field

from echo_notes.core.outcome import Outcome
from tasks.scheduled import remove_checkpoints

Days = Annotated[float, Field(ge=0, description="Checkpoints that are younger stay.")]


@flow(flow_run_name="clear checkpoints")
def clear_checkpoints(days: Days = 14) -> Outcome:
    """Remove what failed runs kept for a retry that never came. It holds private words."""
    remove_checkpoints(days)
    return Outcome(source="checkpoints")
