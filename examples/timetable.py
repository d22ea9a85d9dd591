"""An exam timetable from a table of who sits what, and why a shorter week cannot work."""

from itertools import combinations

import numpy as np
import pandas as pd

from priorly.reasoning.csp import CSP, minimal_conflict, solve

streams = [
    ["Maths", "Physics", "Chemistry", "Computing"],
    ["Biology", "Chemistry", "Geography", "Maths"],
    ["English", "History", "French", "Art"],
    ["Economics", "Geography", "History", "Maths"],
]
random = np.random.default_rng(0)
entries = pd.DataFrame(
    {"student": student, "exam": str(exam)}
    for student in range(40)
    for exam in random.choice(streams[student % len(streams)], 3, replace=False)
)


def exam_week(entries: pd.DataFrame, days: list[str]) -> CSP:
    problem = CSP()
    slots = [(day, time) for day in days for time in ("am", "pm")]
    problem.add_variables(entries["exam"].unique(), slots)
    sits = pd.crosstab(entries["student"], entries["exam"]).clip(upper=1)
    shared = sits.T @ sits
    for a, b in combinations(shared.columns, 2):
        if students := shared.loc[a, b]:
            problem.compare(a, "!=", b, name=f"{a} and {b} share students")
            name = f"{students} sit {a} and {b} on one day"
            problem.require([a, b], lambda x, y: x[0] != y[0], name=name, penalty=students)
    problem.allow("Art", [(day, "pm") for day in days], name="the studio is free after lunch")
    problem.allow("French", [(day, "pm") for day in days], name="the examiner comes after lunch")
    problem.forbid("History", [(day, "am") for day in days], name="History needs the hall")
    return problem


week = ["Mon", "Tue", "Wed"]
result = solve(exam_week(entries, week), time_limit=60)
slots = pd.DataFrame.from_dict(result.assignment, orient="index", columns=["day", "time"])
timetable = slots.reset_index().pivot_table("index", "day", "time", ", ".join, fill_value="")
print(timetable.reindex(week), end="\n\n")
print(f"Two exams in a day: {result.cost} times. Proved to be the fewest: {result.optimal}.")
for constraint in result.broken:
    print(" ", constraint.name)

print("\nIn two days:", minimal_conflict(exam_week(entries, week[:2])))
