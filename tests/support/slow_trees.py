"""Predicting from the nested tuples that the textbook tree growers make."""

import pandas as pd


def slow_shares(tree, row):
    counts, split = tree
    if split:
        name, threshold, subtrees = split
        if pd.isna(row[name]):
            return sum(t[0].sum() * slow_shares(t, row) for t in subtrees.values()) / counts.sum()
        if (key := row[name] if threshold is None else row[name] > threshold) in subtrees:
            return slow_shares(subtrees[key], row)
    return counts / counts.sum()
