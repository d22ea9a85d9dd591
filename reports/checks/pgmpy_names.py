"""What the checks use of pgmpy, which warns of its own deprecated names as it loads."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator, DiscreteMLE
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling
    from pgmpy.structure_score import BIC, K2, BDeu

__all__ = [
    "BIC",
    "K2",
    "BDeu",
    "BIFReader",
    "BayesianModelSampling",
    "DiscreteBayesianEstimator",
    "DiscreteBayesianNetwork",
    "DiscreteFactor",
    "DiscreteMLE",
    "VariableElimination",
]
