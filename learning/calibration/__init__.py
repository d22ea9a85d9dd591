"""What held-out predictions add to a fitted learner: calibration, decision rules and intervals.

`scaling` maps answers to probabilities, `trade_off` counts what each threshold flags, `rules`
chooses one, and `conformal` turns errors into intervals. Those work on arrays. `classifier` and
`regressor` wrap a learner with them.
"""
