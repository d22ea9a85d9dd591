from ._base.errors import ImpossibleEvidence, NoSamples, NotIdentified, TooLarge
from ._base.limits import limits
from .bayes.causal.result import Effect
from .bayes.cpt import CPT
from .bayes.estimated import Estimated
from .bayes.explanation import Explanation
from .bayes.hypotheses import Beliefs, bayes_rule
from .bayes.joint import JointTable
from .bayes.most_probable import MostProbable
from .bayes.network import BayesNet
from .bayes.noisy_max import NoisyMax, NoisyOr
from .bayes.propositions import Proposition, Var
from .bayes.regression_nodes import LinearGaussian, Logistic
from .bayes.sampling.estimates import Estimate
from .formats.files import read_evidence, read_factors, read_network, write_network
from .formats.pgmpy_models import from_pgmpy, to_pgmpy

__all__ = [
    "CPT",
    "BayesNet",
    "Beliefs",
    "Effect",
    "Estimate",
    "Estimated",
    "Explanation",
    "ImpossibleEvidence",
    "JointTable",
    "LinearGaussian",
    "Logistic",
    "MostProbable",
    "NoSamples",
    "NoisyMax",
    "NoisyOr",
    "NotIdentified",
    "Proposition",
    "TooLarge",
    "Var",
    "bayes_rule",
    "from_pgmpy",
    "limits",
    "read_evidence",
    "read_factors",
    "read_network",
    "to_pgmpy",
    "write_network",
]
