"""Logistic and linear regression, penalised, on raw tables and on words."""
