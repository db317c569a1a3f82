"""Computes every statistic in `results` again, from `samples`."""

import csv
import json
from pathlib import Path

import numpy as np
from scipy import stats

results = json.loads(Path("results").read_text())["measurements"]
samples = list(csv.DictReader(Path("samples").read_text().splitlines()))
assert len(results) >= 10
for number, row in enumerate(results, 1):
    own = [each for each in samples if int(each["measurement"]) == number]
    assert {(each["scheme"], each["bits"]) for each in own} == {(row["scheme"], str(row.get("bits", "")))}
    times = np.array([float(each["microseconds"]) for each in own])
    low, high = stats.t.interval(0.95, len(times) - 1, times.mean(), stats.sem(times))
    q1, median, q3 = np.percentile(times, [25, 50, 75])
    for name, value in {
        "trials": len(times),
        "total": times.sum(),
        "mean": times.mean(),
        "std_dev": times.std(ddof=1),
        "variance": times.var(ddof=1),
        "ci95_low": low,
        "ci95_high": high,
        "q1": q1,
        "median": median,
        "q3": q3,
        "range": np.ptp(times),
        "min": times.min(),
        "max": times.max(),
    }.items():
        np.testing.assert_allclose(float(row[name]), value, rtol=1e-7, atol=1e-7, err_msg=f"{name} of {row}")
