"""`--rules` and `--why`, which `reduce`, `replay` and `status` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from typer import Option

from stream_reduct.config.table import TableConfig
from stream_reduct.core.rules.results import RULES_SHOWN, Rules, RulesTesting
from stream_reduct.errors import InputError
lazy from stream_reduct.commands import render
lazy from stream_reduct.core.registry import traits_of
lazy from stream_reduct.schema.infer import find_column
lazy from stream_reduct.table.events import Proof, Summary
lazy from stream_reduct.table.pipeline import Pipeline

_RULES_SEARCHED, _RULES_FOR_WHY = 100, 5
_ALL = "all"


@dataclass(frozen=True)
class ExplainFlags:
    """What to show of a table beyond its summary."""

    rules: Annotated[
        bool, Option("--rules", help="Show how the reduct gives the label, as rules.")
    ] = False
    max_rules: Annotated[
        str | None,
        Option(metavar="N|all", help=f"Show up to so many rules. Default: {RULES_SHOWN}."),
    ] = None
    why: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE", help="Show what a member is needed for. Repeatable."),
    ] = None

    @property
    def wanted(self) -> bool:
        return bool(self.rules or self.max_rules or self.why)

    def checked(self, config: TableConfig) -> Self:
        """The flags, with attributes spelt as in the config. Raises InputError if one is wrong."""
        count = self.max_rules
        if count not in (None, _ALL) and not (str(count).isdecimal() and int(str(count)) > 0):
            raise InputError(f"--max-rules takes a count above zero, or {_ALL}, not {count!r}")
        why = [find_column(name, config.attributes, "--why") for name in self.why or ()]
        return replace(self, rules=self.rules or count is not None, why=list(dict.fromkeys(why)))


def show_explained(
    pipeline: Pipeline,
    summaries: Sequence[Summary],
    label: str,
    flags: ExplainFlags,
    as_json: bool,
) -> None:
    """Print the summaries with what the checked flags ask for. In JSON the summaries come last."""
    with render.progress("Explaining", None):
        findings = _findings(pipeline, summaries, flags)
    if as_json:
        for record in (*findings, *summaries):
            render.show_json(record)
    else:
        for summary in summaries:
            render.show(summary)
            for finding in findings:
                if finding.table == summary.table:
                    render.show_finding(finding, summary.reduct, label)
    for attribute in flags.why or ():
        if all(attribute not in summary.reduct for summary in summaries):
            render.note(f"{attribute!r} is not in the reduct, which does as well without it.")


def _findings(
    pipeline: Pipeline, summaries: Sequence[Summary], flags: ExplainFlags
) -> list[Rules | RulesTesting | Proof]:
    findings: list[Rules | RulesTesting | Proof] = []
    if flags.rules:
        count = flags.max_rules or RULES_SHOWN
        findings += pipeline.rules(None if count == _ALL else int(count))
    # Only an exact method has two rows that prove its choice. For another, its rules must serve.
    inexact = {each.table: each.reduct for each in summaries if not traits_of(each.method).exact}
    all_rules = pipeline.rules(_RULES_SEARCHED) if flags.why and inexact else []
    for attribute in flags.why or ():
        findings += pipeline.proofs(attribute)
        findings += [
            _rules_testing(found, attribute)
            for found in all_rules
            if attribute in inexact.get(found.table, ())
        ]
    return findings


def _rules_testing(found: Rules, attribute: str) -> RulesTesting:
    rules = [
        rule
        for rule in found.rules
        if any(condition.attribute == attribute for condition in rule.conditions)
    ]
    return RulesTesting(found.table, attribute, tuple(rules[:_RULES_FOR_WHY]))
