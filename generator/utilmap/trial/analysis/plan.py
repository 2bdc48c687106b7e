"""The trial file: what to read, and what to estimate."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, InstanceOf, field_validator, model_validator

from utilmap.catalogue.loading import in_catalogue
from utilmap.files import PathLike
from utilmap.messages import Setting, in_toml
from utilmap.plan_files import ONE_OR_MORE, FileName, Names, Switch, Text, Whole, beside, read_plan_file
from utilmap.rows.options import KEYWORDS, ReadOptions
from utilmap.schema import Number, Schema, validated
from utilmap.trial.draws import DRAWS, MOST_DRAWS
from utilmap.trial.population.adjustment import NICE_DISCOUNT
from utilmap.trial.repeated.observations import RepeatedModel

MOST_SCENARIOS = 20
# The term that a file of events gives.
ADVERSE_EVENT = "adverse_event"


class _TrialSection(Schema):
    @model_validator(mode="before")
    @classmethod
    def _no_stray_keys(cls, given: Any) -> Any:
        # In TOML, a key typed after a [section] lands in that section.
        top = {*TrialPlan.model_fields, *KEYWORDS} - set(cls.model_fields)
        if isinstance(given, dict) and (stray := [key for key in given if key in top]):
            raise ValueError(f"{stray[0]} belongs at the top of the file, above the first [section]")
        return given


class StatesPlan(_TrialSection):
    by: Names = []
    terms: str = ""
    models: Annotated[list[RepeatedModel], ONE_OR_MORE, Field(min_length=1)] = ["random-intercept", "pooled"]
    progression: Text | None = None
    progression_censored: Text | None = None
    # A table with a row an adverse event, and which of its rows count.
    events: FileName | None = None
    events_where: Names = []
    death_bands: list[Annotated[Number, Field(gt=0)]] | Literal[False] | None = None
    keep_order: Switch = False

    @field_validator("by", "models")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.progression_censored and not self.progression:
            raise ValueError("progression_censored needs progression, the column of times")
        if self.events_where and not self.events:
            raise ValueError("events_where needs events, the file of adverse events")
        if isinstance(self.death_bands, list) and self.death_bands != (sorted(set(self.death_bands)) or None):
            raise ValueError("death_bands must be rising times, such as [30, 180, 360], or false")
        return self


class QalysPlan(_TrialSection):
    discount: Number = NICE_DISCOUNT
    horizon: Number | None = None
    adjust_baseline: Switch = True
    carry_to_death: Switch = False
    shift: Number | dict[str, Number] | None = None


class PopulationPlan(_TrialSection):
    age: Number | None = None
    female: Number | None = None
    qalys_on_current_care: Number | None = None
    discount: Number = NICE_DISCOUNT
    cycle: Number = 1


class TrialPlan(Schema):
    title: str = ""
    data: FileName
    simulated: Switch = False
    mapping: FileName
    value_set: Text | None = None
    utility: Text | None = None
    scenarios: Annotated[list[FileName], ONE_OR_MORE, Field(max_length=MOST_SCENARIOS)] = []
    report_on: Text | None = None
    mixed_value_sets: Switch = False
    id: Text | None = None
    arm: Text | None = None
    reference: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    time: Text
    time_unit: Literal["days", "weeks", "months", "years"]
    visit: Text | None = None
    start: Text | None = None
    death: Text | Literal[False] | None = None
    no_deaths: Switch = False
    death_censored: Text | None = None
    last_alive: Text | None = None
    all_followed: Switch = False
    censor_leavers: Switch = False
    non_responders: Literal["count", "omit"] | None = None
    draws: Whole = Field(DRAWS, ge=2, le=MOST_DRAWS)
    seed: Whole = Field(1, ge=0, lt=2**32)
    states: StatesPlan | None = None
    qalys: QalysPlan | None = None
    population: PopulationPlan | None = None
    # The file has each of the options for reading data as a key of its own.
    reading: InstanceOf[ReadOptions] = ReadOptions()

    @model_validator(mode="after")
    def _reference_is_an_arm(self) -> Self:
        if self.reference is not None and not self.arm:
            raise ValueError("reference names one of the arms, so it needs arm, their column")
        return self

    @property
    def files(self) -> list[str]:
        """All that the analysis reads."""
        mappings = [name for name in (self.mapping, *self.scenarios) if not in_catalogue(name)]
        events = [self.states.events] if self.states and self.states.events else []
        return [self.data, *self.reading.files, *events, *mappings]


def in_trial_file(setting: Setting) -> str:
    """A setting as a trial file has it, with its section."""
    renamed = {"cluster": Setting("id", setting.value), "no_deaths": Setting("death", False)}
    renamed["qalys"] = Setting("qalys_on_current_care", setting.value)
    setting = renamed.get(setting.name, setting)
    sections: dict[str, type[Schema]] = {"states": StatesPlan, "qalys": QalysPlan, "population": PopulationPlan}
    homes = [name for name, section in sections.items() if setting.name in section.model_fields]
    key = f"`{setting.name}`" if setting.value is None else in_toml(setting)
    return f"{key} under [{homes[0]}]" if len(homes) == 1 else key


def read_trial_plan(path: PathLike) -> TrialPlan:
    """Paths in the file are relative to it; in the result they are relative to the working folder."""
    path = Path(path)
    fields, reading = read_plan_file(path, "trial")
    plan = validated(TrialPlan, fields, str(path))

    def located(mapping: str) -> str:
        # A mistyped id stays as it is, so that the message can suggest others.
        return mapping if in_catalogue(mapping) or not Path(mapping).suffix else beside(path, mapping)

    changes: dict[str, Any] = {"data": beside(path, plan.data), "reading": reading, "mapping": located(plan.mapping)}
    changes["scenarios"] = [it for it in dict.fromkeys(map(located, plan.scenarios)) if it != changes["mapping"]]
    if plan.states is None and plan.qalys is None:
        changes["states"] = StatesPlan()
    elif plan.states and plan.states.events:
        terms = plan.states.terms.strip()
        terms = terms if ADVERSE_EVENT in terms else f"{terms} + {ADVERSE_EVENT}".removeprefix(" + ")
        changes["states"] = plan.states.model_copy(update={"events": beside(path, plan.states.events), "terms": terms})
    return plan.model_copy(update=changes)
