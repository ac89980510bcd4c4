"""Every study, under the name of its section in the audit file."""

from tertium.config.audit import Audit
from tertium.studies.annotations import stages as annotations
from tertium.studies.debias import stages as debias
from tertium.studies.nli import stages as nli
from tertium.studies.stage import Stage
from tertium.studies.stance import stages as stance

STUDIES = {"nli": nli.STUDY, "annotations": annotations.STUDY, "stance": stance.STUDY, "debias": debias.STUDY}
STAGES = {stage.name: stage for study in STUDIES.values() for stage in study.stages}
STUDY_OF = {stage.name: name for name, study in STUDIES.items() for stage in study.stages}


def stages_of(audit: Audit) -> list[Stage]:
    """The stages that an audit has, each after those that it reads."""
    return [stage for name, stage in STAGES.items() if getattr(audit, STUDY_OF[name]) and stage.applies(audit)]
