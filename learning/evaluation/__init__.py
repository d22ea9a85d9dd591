"""Measuring how well learners predict rows that they have not seen."""
