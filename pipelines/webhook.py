"""The sensor that posts a publication's news to the audit file's webhook."""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.publishing import history
from tertium.audit.publishing.news import news_of
from tertium.audit.publishing.versions import publications_table
from tertium.core.errors import TertiumError
from tertium.core.schema import Row, grouped
from tertium.registry import KINDS
from tertium.store.output import Output

_INTERVAL_S, _TIMEOUT_S = 30, 20


class _NoRedirect(HTTPRedirectHandler):
    """urllib would follow one with a GET, which succeeds and delivers nothing."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


def webhook_sensors(audit: Audit) -> list[dg.SensorDefinition]:
    if audit.webhook is None:
        return []
    variable = audit.webhook.url_env

    @dg.sensor(
        minimum_interval_seconds=_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=(
            f"Posts to the address in {variable} when new results change an answer or fail the release gate. "
            "It sends no item text. If a delivery fails, the tick fails, and the next one tries again."
        ),
    )
    def send_webhook(context: dg.SensorEvaluationContext) -> dg.SkipReason | None:
        output = Output(audit.output)
        last = history.last_number(output)
        if not os.environ.get(variable):
            raise TertiumError(f"{variable} is not set.\nSet it to the webhook's address where `tertium ui` starts.")
        if context.cursor is None:
            # A tick that fails keeps no cursor, so the starting point gets a tick of its own.
            context.update_cursor(str(max(last - 1, 0)))
            return dg.SkipReason("It starts with the latest publication, at the next tick.")
        done = int(context.cursor)
        if last <= done:
            context.update_cursor(str(last))  # the history may have been deleted
            return dg.SkipReason("Nothing new was published.")
        rows = grouped(history.every_answer(output, publications_table(KINDS)).to_pylist(), "publication")
        number = done + 1
        news = news_of(number, rows.get(done, []), rows.get(number, []), KINDS)
        if news and (fault := _post(os.environ[variable], news)):
            raise TertiumError(f"Publication {number} was not sent to {variable}: {fault}.\nIt will be tried again.")
        context.update_cursor(str(number))
        return dg.SkipReason(f"Publication {number} {'was sent' if news else 'has no news'}.")

    return [send_webhook]


def _post(address: str, body: Row) -> str | None:
    """What went wrong. An exception's own message may hold the address, which is a secret."""
    if not address.startswith(("https://", "http://")):
        return "it does not hold an http or https address"
    try:
        request = Request(
            address, json.dumps(body).encode(), {"Content-Type": "application/json", "User-Agent": "tertium"}
        )
        build_opener(_NoRedirect).open(request, timeout=_TIMEOUT_S).close()
    except HTTPError as error:
        return f"the server answered with status {error.code}"
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", None)
        return f"the request failed with {type(reason if isinstance(reason, Exception) else error).__name__}"
    return None
