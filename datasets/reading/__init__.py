"""From a table's file to its values, by the rules in docs/tables.md.

A format's module gives blocks of text (`cells`). `outline` finds the table among their rows,
`columns` gathers them, and one `Reader` turns cells into numbers, dates and durations. `inference`
lets the cells choose each column's kind, and `scoring` lets a model choose.
"""
