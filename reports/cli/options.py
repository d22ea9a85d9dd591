"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

NetworkFile = Annotated[Path, Argument(help="A network: BIF, XMLBIF, NET, XDSL, UAI, DNE or JSON.")]
TableFile = Annotated[Path, Argument(help="A CSV, TSV, Excel, ARFF or Parquet table.")]
TableOutput = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .xlsx or .parquet file. Default: print CSV."),
]
Evidence = Annotated[
    list[str] | None,
    Option(
        "--evidence",
        "-e",
        help="NAME=STATE or NAME=NUMBER; 'NAME=A|B' for either; or 'NAME>NUMBER', also with >=, < "
        "and <=. Repeatable.",
    ),
]
Do = Annotated[list[str] | None, Option(help="NAME=VALUE, to set by intervention. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seed for random choices.")]

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://host:8786."),
]

MODELS = (
    "boosting, forest, logistic, id3, c45, naive-bayes, bayes-net, knn, nearest-mean, perceptron, "
    "delta-rule, mlp, svm, bagging, adaboost; for text, also multinomial or bernoulli; for a "
    "quantity, boosting, forest, linear, tree, knn, delta-rule or mlp. Titles serve too."
)
Models = Annotated[
    list[str] | None, Option("--model", "-m", help=f"{MODELS} Repeatable. Default: all that suit.")
]
TargetColumn = Annotated[str, Option("--target", "-t", help="The column to predict.")]
Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(help="If the target's values might mislead."),
]
Categorical = Annotated[
    list[str] | None, Option(help="A column to treat as categories. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    Option(help="A column to use though it looks like an id or a leak. Repeatable."),
]
Drop = Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")]

Count = Annotated[
    str | None, Option(help="A column with the number of cases that each row stands for.")
]
Weight = Annotated[
    str | None,
    Option(help="A column of survey weights. They are scaled to Kish's effective size."),
]
Group = Annotated[
    str | None,
    Option(help="A column that names each row's person or cluster, if rows share them."),
]

Memory = Annotated[
    str | None, Option(help="Working memory, such as 2GB. Default: half of what is free.")
]
Seconds = Annotated[
    float | None, Option(help="The longest estimated time to accept for one answer. Default: 600.")
]

# The end of the help of the commands that add columns to a table.
PASSED_THROUGH = """Every row comes back, and each cell as it went in, but for an apostrophe before
what a spreadsheet would run. Parquet's columns keep their types, and so do a sheet's cells in a
sheet. From .xlsx they keep their number formats too, but not fonts or colours, and a formula
becomes its result. All else passes through as text, even into Parquet.

Semicolons and decimal commas in the first rows carry over to a CSV output, answers included. A file
that commas separate keeps them, unless --decimal is a comma.

From CSV into a sheet, a column of numbers, ISO dates or truths becomes one. A leading zero, a word,
1.1 beside 1.10, or a whole number of over 15 digits keeps it text, for 8,192 rows at a time."""
