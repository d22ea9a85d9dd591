"""Whether a Bayesian network suits a table.

`cross_validation` refits it without each fold, and scores its `forecasts` of that fold. `check`
takes it as it is, and looks at its `marginals`, its `support` and its `independences`.
"""
