"""A cohort's utility from its published means, beside the mean of its patients' own mapped utilities."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import utilmap
from benchmarks.timing import SHARED, Row


def _cohorts(patients: pd.DataFrame) -> list[pd.DataFrame]:
    """Before and after surgery: everyone, each sex, and those under 65 or not."""
    splits = [["visit"], ["visit", "female"], ["visit", patients["age"] < 65]]
    return [rows for columns in splits for _, rows in patients.groupby(columns)]


def _errors(name: str, mapping: utilmap.Mapping, patients: pd.DataFrame, inputs: list[str]) -> Row:
    cohorts = _cohorts(patients)
    truth = np.array([mapping.predict(rows[[*inputs, "female"]])["mapped_utility"].mean() for rows in cohorts])
    means = pd.DataFrame([rows[[*inputs, "female"]].mean() for rows in cohorts])
    sds = pd.DataFrame([rows[inputs].std().add_suffix("_sd") for rows in cohorts])
    given, assumed = (utilmap.summarise_cohorts(mapping, table, draws=200) for table in (means.join(sds), means))
    worst = [abs(table["mean"] - truth).max(skipna=False) for table in (given, assumed)]
    held = [((table["lower"] <= truth) & (truth <= table["upper"])).sum() for table in (given, assumed)]
    return Row(
        f"Published means, {name}, {len(cohorts)} cohorts",
        f"with SDs, worst error {worst[0]:.4f}, and {held[0]} intervals hold it",
        f"without, {worst[1]:.4f} and {held[1]}",
        "0.01",
        bool(worst[0] < 0.01),
    )


def run() -> Iterator[Row]:
    for joint, score in (("knee", "oks"), ("hip", "ohs")):
        patients = pd.read_csv(SHARED / f"data/{joint}.csv.gz").dropna()
        items = [name for name in patients if name.startswith(f"{score}_")]
        totals = patients.drop(columns=items)
        for label, data, model, formula, inputs in (
            ("mixture", totals, "aldvmm", f"eq5d ~ {score} + age + female | {score}", [score]),
            ("response mapping", totals, "ordered-logit", f"mo + sc + ua + pd + ad ~ {score} + age + female", [score]),
            ("items", patients, "ordered-logit", f"mo + sc + ua + pd + ad ~ {' + '.join(items)} + age + female", items),
        ):
            mapping = utilmap.fit(data, formula, model=model, value_set="eq5d-3l-uk")
            yield _errors(f"{joint}, {label}", mapping, patients, [*inputs, "age"])


if __name__ == "__main__":
    for row in run():
        print(row, flush=True)
