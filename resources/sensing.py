"""The sensor to which a request or a refresh hands its work."""

import dagster as dg

SENSOR = "keep_current"


def require_sensor(instance: dg.DagsterInstance) -> None:
    """Fail if the sensor is turned off, since the run would succeed and nothing would follow."""
    states = () if instance.is_ephemeral else instance.all_instigator_state()
    if any(state.instigator_name == SENSOR and not state.is_running for state in states):
        raise dg.Failure(
            f"The sensor `{SENSOR}`, which launches the work, is turned off.\n"
            "Turn it on under Automation, and try again.",
            allow_retries=False,
        )
