"""What the assets of one audit have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from tertium.audit.inputs import shared_settings
from tertium.audit.models import Models
from tertium.config.audit import Audit
from tertium.hashing import digest

from ..resources.audit import AuditResource, Finished

AuditParam = dg.ResourceParam[AuditResource]
ModelsParam = dg.ResourceParam[Models]
Context = dg.AssetExecutionContext
Result = dg.MaterializeResult


@dataclass
class Layout:
    audit: Audit

    @cached_property
    def languages(self) -> dg.StaticPartitionsDefinition:
        return dg.StaticPartitionsDefinition(self.audit.all_languages)

    @cached_property
    def models(self) -> dg.StaticPartitionsDefinition:
        return dg.StaticPartitionsDefinition(self.audit.model_names)

    @cached_property
    def grid(self) -> dg.MultiPartitionsDefinition:
        return dg.MultiPartitionsDefinition({"language": self.languages, "model": self.models})

    def asset(self, **options: Any) -> Callable[[Callable[..., Result]], dg.AssetsDefinition]:
        """`dg.asset` for a stage of the audit, with its settings as the code version."""

        def define(stage: Callable[..., Result]) -> dg.AssetsDefinition:
            version = digest(shared_settings(self.audit, stage.__name__))[:12]
            return dg.asset(stage, group_name="audit", dagster_type=Finished, code_version=version, **options)

        return define
