"""`tertium backfill`: work for the daemon and its workers, instead of this process."""

from collections.abc import Collection
from typing import Any

import requests

from tertium.audit.plan import PUBLICATION, Plan
from tertium.audit.preflight import preflight
from tertium.config.audit import Audit
from tertium.errors import InputError, TertiumError
from tertium.progress import notice
from tertium.text import count

from .driver import outstanding_steps
from .serving import HOST

_LAUNCH = """
mutation ($parts: [PartitionsByAssetSelector]) {
  launchPartitionBackfill(backfillParams: {partitionsByAssets: $parts}) {
    __typename
    ... on LaunchBackfillSuccess { backfillId }
    ... on Error { message }
  }
}"""


def submit_backfill(audit: Audit, models: Collection[str], languages: Collection[str], port: int) -> str | None:
    """The id of a backfill of the chosen scores with their upstream work. The sensor publishes when it ends."""
    plan = Plan(audit)
    steps = [step for step in outstanding_steps(plan, models, languages) if step.asset not in PUBLICATION]
    if not steps:
        notice("Those scores are up to date.")
        return None
    preflight(plan, steps)
    parts = [
        {
            "assetKey": {"path": [step.asset]},
            "partitions": {"range": {"start": step.key, "end": step.key}} if step.key else None,
        }
        for step in steps
    ]
    answer = graphql(port, _LAUNCH, parts=parts)["launchPartitionBackfill"]
    if "backfillId" not in answer:
        raise TertiumError(
            f"Dagster refused the backfill: {answer.get('message', answer['__typename']).strip()[:300]}\n"
            "Check that the UI serves this audit file, and restart it if the file has changed."
        )
    notice(f"Submitted {count(len(steps), 'partition')}: http://{HOST}:{port}/runs/b/{answer['backfillId']}")
    return answer["backfillId"]


def graphql(port: int, query: str, **variables: Any) -> dict[str, Any]:
    try:
        with requests.Session() as session:
            session.trust_env = False  # no proxy stands before loopback
            response = session.post(
                f"http://{HOST}:{port}/graphql", json={"query": query, "variables": variables}, timeout=120
            )
        response.raise_for_status()
        return response.json()["data"]
    except (requests.RequestException, KeyError):
        raise InputError(
            f"Dagster does not answer on port {port}.\nStart `tertium ui`, or use `tertium run`."
        ) from None
