from typing import Annotated

from prefect import flow, get_run_logger
from pydantic import Field

from echo_notes.checkpoints import clear_older_than
from echo_notes.errors import explained
from echo_notes.outcome import Outcome

Days = Annotated[float, Field(ge=0, description="Checkpoints that are younger stay.")]


@flow(flow_run_name="clear checkpoints")
def clear_checkpoints(days: Days = 14) -> Outcome:
    """Remove what failed runs kept for a retry that never came. It holds private words."""
    with explained():
        get_run_logger().info(f"Cleared the checkpoints of {clear_older_than(days)} recordings.")
    return Outcome(source="checkpoints")
