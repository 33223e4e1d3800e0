"""What a user may ask of a ranking. The same models serve Python, the command line and REST queries."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_RACE_TASKS
from qcassay.core.options import CommandLine, Options
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree

ErrorModelName = Literal["gaussian", "laplace", "student"]
Positive = Annotated[float, Field(ge=1e-12, le=1e15)]
Share = Annotated[float, Field(gt=0, lt=1)]
Names = Annotated[
    list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names), CommandLine(metavar="A,B")
]
_BUDGET = CommandLine(flags=("--budget",), metavar="SECONDS")
_COLUMN = CommandLine(metavar="COL")


class ErrorOptions(Options):
    unit: str = Field("kcal/mol", max_length=40, description="The unit of a table's values, of ε and of the results.")
    epsilon: Positive | None = Field(None, description="The largest error that is a success. Default: 1 kcal/mol.")
    pooled: Annotated[bool | None, CommandLine(flags=("--pooled/--per-group",))] = Field(
        None, description="Score all tasks by one error model, or each group by its own. Default: pooled if relative."
    )

    @property
    def pools(self) -> bool:
        return bool(self.pooled)

    @property
    def tolerance(self) -> float:
        """ε in `unit`. Any unit will do once ε is given."""
        if self.epsilon is not None:
            return self.epsilon
        try:
            return per_hartree(self.unit) / KCAL_MOL_PER_HARTREE
        except InputError as error:
            raise InputError(f"{error}, or give epsilon in that unit") from None

    @property
    def tolerance_kcal_mol(self) -> float | None:
        """None if `unit` is no unit of energy."""
        try:
            return self.tolerance / per_hartree(self.unit) * KCAL_MOL_PER_HARTREE
        except InputError:
            return None


class RankingOptions(ErrorOptions):
    methods: Names = Field([], description="The methods to rank, separated by commas. Default: all.")
    want: Annotated[Share | None, CommandLine(metavar="CHANCE")] = Field(
        None, description="Find the cheapest method that reaches this chance, such as 0.9."
    )
    failures: Literal["auto", "drop", "count"] = Field(
        "auto",
        description="A missing value is a miss, unless its task is dropped for all. "
        "With auto, only the paper's score drops such tasks, up to a fifth of all.",
    )
    criterion: Literal["error", "order", "screen"] = Field(
        "error", description="Success is an error within ε, a pair in the right order, or a hit that a screen keeps."
    )
    screen_top: Share = Field(0.1, description="The share of each group, by the reference, that a screen looks for.")
    screen_keep: Share = Field(0.3, description="The share of each group, by the method, that a screen keeps.")
    screen_highest: bool = Field(False, description="Screen for the highest values, in place of the lowest.")
    rank_by: Literal["chance", "score"] = Field(
        "chance", description="What orders the methods and makes the hull: their chance, or the paper's score."
    )
    error_model: Literal[ErrorModelName, "auto"] = Field(
        "gaussian", description="The shape of the errors in the score. With auto, the score picks shape and pooling."
    )
    penalty: Literal["tic", "aic"] = Field("tic", description="The score's charge for fitted parameters.")

    @property
    def settings(self) -> dict[str, Any]:
        """Those that shape a ranking and are not at their defaults. Only in a race does the budget do so."""
        apart = {"costs", *(() if getattr(self, "race", False) else Budget.model_fields)}
        return self.model_dump(exclude_defaults=True, exclude=apart)

    @model_validator(mode="after")
    def _screen_has_room(self) -> Self:
        if self.screen_keep < self.screen_top:
            raise ValueError("a screen cannot keep a smaller share (screen_keep) than it looks for (screen_top)")
        return self


class FlagOptions(Options):
    drop_flags: Names = Field([], description="Leave out tasks with these flags, separated by commas, or with any.")


class StudyOptions(RankingOptions, FlagOptions):
    pass


class TableOptions(RankingOptions):
    reference: Annotated[str, _COLUMN] = Field(description="The column of reference values.")
    group: Annotated[str | None, _COLUMN] = Field(None, description="The column that names each task's group.")
    bound: Annotated[str | None, _COLUMN] = Field(
        None, description="The column of bounds: none, nonnegative or nonpositive."
    )
    weight: Annotated[str | None, _COLUMN] = Field(None, description="The column of weights.")
    sheet: str | None = Field(None, description="The sheet of a workbook. Default: the largest.")
    relative: bool = Field(False, description="Compare only differences within a group, as for conformers.")
    negate: Names = Field(
        ["auto"], description="The columns of the opposite sign, separated by commas; or auto, or none."
    )
    cost_names: Names = Field([], description="METHOD=NAME, separated by commas, where the costs use another name.")

    @property
    def pools(self) -> bool:
        """A group of relative values is one molecule, whose own bias says nothing about the next."""
        return self.relative if self.pooled is None else self.pooled


class Budget(Options):
    budget_cpu_seconds: Annotated[Positive | None, _BUDGET] = Field(
        None, description="Plan for this much CPU time; in a race, spend at most this."
    )
    budget_tasks: int | None = Field(
        None,
        ge=1,
        le=10**15,
        description="The number of tasks that the budget is for. Default: as many as were ranked.",
    )


class StudyQuery(Budget, StudyOptions):
    pass


class PlanOptions(StudyOptions):
    # A plan spends its budget, and seeks no wanted chance.
    want: ClassVar[None] = None  # type: ignore[misc]
    budget_cpu_seconds: Annotated[Positive, _BUDGET] = Field(description="The CPU time to spend.")


class RaceRules(Options):
    race: bool = Field(
        False, description="Draw tasks at random, and stop each method once it cannot change the answer."
    )
    seed: int = Field(0, ge=0, le=2**63 - 1, description="The seed of the order in which a race draws its tasks.")
    margin: Annotated[float, CommandLine(metavar="CHANCE")] = Field(
        0.05, ge=0, lt=1, description="A race's winner may be this far below the best method's chance."
    )
    round_tasks: int = Field(
        2, ge=1, le=MAX_RACE_TASKS, description="The fewest tasks in a race's round; raise it to fill a cluster."
    )

    @model_validator(mode="after")
    def _only_in_a_race(self) -> Self:
        changed = [name for name, field in RaceRules.model_fields.items() if getattr(self, name) != field.default]
        if changed and not self.race:
            raise InputError(f"{changed[0]} is an option of a race, so it needs race too")
        return self


class RaceOptions(RaceRules, StudyQuery):
    race: ClassVar[bool] = True  # type: ignore[misc]


def check_raceable(options: RankingOptions, budget: Budget) -> None:
    """A race judges each task by itself, as soon as it has run."""
    for is_given, what in (
        (options.criterion != "error", f"the {options.criterion} criterion, which needs whole groups"),
        (options.failures == "drop", "failures=drop, since a method that has stopped cannot fail"),
        (getattr(options, "drop_flags", None), "drop_flags, since a method that has stopped raises no flag"),
        (options.rank_by == "score", "the paper's score, which needs the same tasks for every method"),
        (budget.budget_tasks, "budget_tasks, since its budget is its own and makes no plan"),
    ):
        if is_given:
            raise InputError(f"a race cannot take {what}")
