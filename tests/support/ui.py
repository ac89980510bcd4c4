"""Dagster's GraphQL API and its daemon's steps, in this process. Dagster offers its test tools only privately."""

import logging
from contextlib import contextmanager

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget, create_test_daemon_workspace_context
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._daemon.backfill import execute_backfill_iteration
from dagster_graphql.test.utils import execute_dagster_graphql

from tertium.pipelines.assembly import build_definitions
from tertium.pipelines.dagster_internals import NO_LOG_CAPTURE, kept_connections
from tertium.registry import load_audit

_LOCATION = """
from pathlib import Path
from tertium.pipelines.assembly import build_definitions
from tertium.registry import load_audit

file = Path(__file__).with_name("audit.toml")
defs = build_definitions(load_audit(file), audit_file=file)
"""
_AT_ONCE = {
    "run_launcher": {
        "module": "dagster._core.launcher.sync_in_memory_run_launcher",
        "class": "SyncInMemoryRunLauncher",
    },
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
    "telemetry": {"enabled": False},
}
_BACKFILL = """mutation ($params: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $params) {
    __typename ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
_LAUNCH = """mutation ($params: ExecutionParams!) { launchRun(executionParams: $params) {
    __typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message } } }"""
_CHECKS = """query ($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { assetChecksOrError {
    ... on AssetChecks { checks { name
    executionForLatestMaterialization { status evaluation { description } } } } } } } }"""
_METADATA = """query ($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
    metadataEntries { ...Entry } assetMaterializations(limit: 1) { metadataEntries { ...Entry } } } } }
    fragment Entry on MetadataEntry { label ... on MarkdownMetadataEntry { mdStr } ... on PathMetadataEntry { path }
    ... on FloatMetadataEntry { floatValue } ... on TableSchemaMetadataEntry { schema { columns { name } } } }"""


class Ui:
    def __init__(self, workspace, definitions, file):
        self._workspace, self._file, self._cursors = workspace, file, {}
        self.instance, self.definitions = workspace.instance, definitions
        [location] = workspace.create_request_context().code_location_names
        self.selector = {"repositoryLocationName": location, "repositoryName": "__repository__"}

    def graphql(self, query, **variables):
        [found] = execute_dagster_graphql(self._workspace.create_request_context(), query, variables).data.values()
        return found

    def with_upstream(self, asset):
        """What the UI materializes when an asset and all its upstream assets are selected."""
        found = self.graphql("{ assetNodes { assetKey { path } isMaterializable dependencyKeys { path } } }")
        nodes, chosen = {node["assetKey"]["path"][0]: node for node in found}, [asset]
        for name in chosen:
            chosen += [key["path"][0] for key in nodes[name]["dependencyKeys"] if key["path"][0] not in chosen]
        return [name for name in chosen if nodes[name]["isMaterializable"]]

    def submit_backfill(self, assets, partitions):
        params = {"assetSelection": [{"path": [name]} for name in assets], "partitionNames": partitions}
        launched = self.graphql(_BACKFILL, params=params)
        assert launched["__typename"] == "LaunchBackfillSuccess", launched
        return launched["backfillId"]

    def backfill(self, assets, partitions):
        """Its final status."""
        identifier = self.submit_backfill(assets, partitions)
        for _ in range(10):
            assert not any(execute_backfill_iteration(self._workspace, logging.getLogger(__name__)))
            if (status := self.instance.get_backfill(identifier).status.name) != "REQUESTED":
                break
        return status

    def launch(self, job, **tags):
        """The finished run."""
        metadata = {"tags": [{"key": key, "value": value} for key, value in tags.items()]}
        launched = self.graphql(
            _LAUNCH, params={"selector": self.selector | {"jobName": job}, "executionMetadata": metadata}
        )
        assert launched["__typename"] == "LaunchRunSuccess", launched
        return self.instance.get_run_by_id(launched["run"]["id"])

    def tick(self, sensor="keep_current"):
        context = dg.build_sensor_context(self.instance, self._cursors.get(sensor), definitions=self.definitions)
        result = self.definitions.resolve_sensor_def(sensor).evaluate_tick(context)
        self._cursors[sensor] = result.cursor
        for event in result.asset_events:
            self.instance.report_runless_asset_event(event)
        return result

    def settle(self):
        """Let the sensor launch runs until it has none. Like a run's own process, they read the audit file anew."""
        definitions = build_definitions(load_audit(self._file))
        for _ in range(8):
            if not (requests := self.tick().run_requests):
                return
            for each in requests:
                definitions.resolve_job_def(each.job_name).execute_in_process(
                    instance=self.instance,
                    partition_key=each.partition_key,
                    asset_selection=each.asset_selection,
                    tags=each.tags,
                )
        raise AssertionError("the sensor keeps launching runs")

    def checks(self, asset):
        """Each check's status for the latest materialization, with its description."""
        found = self.graphql(_CHECKS, key={"path": [asset]})["assetChecksOrError"]["checks"]
        ran = {check["name"]: check["executionForLatestMaterialization"] for check in found}
        return {name: (own["status"], own["evaluation"]["description"]) for name, own in ran.items() if own}

    def metadata(self, asset):
        node = self.graphql(_METADATA, key={"path": [asset]})
        entries = [entry for own in (node, *node["assetMaterializations"]) for entry in own["metadataEntries"]]
        return {entry.pop("label"): next(iter(entry.values()), None) for entry in entries}

    def stale_status(self, asset):
        query = "query ($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { staleStatus } } }"
        return self.graphql(query, key={"path": [asset]})["staleStatus"]


@contextmanager
def ui_of(project):
    """A run that is launched has ended when the call returns."""
    definitions = build_definitions(load_audit(project.file), audit_file=project.file)
    (location := project.folder / "location.py").write_text(_LOCATION)
    (home := project.folder / "home").mkdir()
    origin = InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(location), attribute="defs"))
    with (
        dg.DagsterInstance.local_temp(str(home), overrides=_AT_ONCE | NO_LOG_CAPTURE) as instance,
        kept_connections(instance),
        create_test_daemon_workspace_context(InProcessTestWorkspaceLoadTarget(origin), instance) as workspace,
    ):
        yield Ui(workspace, definitions, project.file)
