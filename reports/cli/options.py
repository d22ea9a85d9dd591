"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

NetworkFile = Annotated[Path, Argument(help="A network: .bif or .json, plain or gzipped.")]
TableFile = Annotated[Path, Argument(help="A CSV, TSV or Parquet table.")]
TableOutput = Annotated[
    Path | None,
    Option(
        "--output", "-o", help="A .csv, .tsv or .parquet file. Default: CSV on standard output."
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seed for random choices.")]

Sep = Annotated[str | None, Option(help="The separator, if it is unclear; 'tab' for tabs.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, ',' or '.', if it is unclear.")]
Encoding = Annotated[str | None, Option(help="The table's encoding, such as cp1252.")]
SkipRows = Annotated[int, Option(min=0, help="The number of lines above the header.")]
Header = Annotated[bool, Option(help="Without one, columns are 'column 1' and so on.")]
Blanks = Annotated[
    list[str] | None,
    Option("--blank", help="A token that means a blank, in place of NA, ? and so on. Repeatable."),
]

MODELS = (
    "id3, c45, naive-bayes, bayes-net, knn, nearest-mean, perceptron, delta-rule, mlp, svm, "
    "bagging, "
    "adaboost; "
    "for text, multinomial or bernoulli; for a quantity, tree, knn, delta-rule or mlp."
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
    list[str] | None, Option(help="A column to use though it looks like an id. Repeatable.")
]
Drop = Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")]

Memory = Annotated[
    str | None, Option(help="Working memory, such as 2GB. Default: half of what is free.")
]
Seconds = Annotated[
    float | None, Option(help="The longest estimated time to accept for one answer. Default: 600.")
]
