"""`crosscheck`, which chooses the checks for a model, and loads only the peer that they need."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ...datasets._base.errors import InputError, require_count
from ...datasets._base.files import PathLike
from ...datasets._base.lazy_imports import nx
from ...datasets._base.types import ColumnLike, Label, TableLike
from ...datasets.frames import as_pandas, converted
from ...learning import Evaluation
from ...learning._base.estimators import Learner
from ...reasoning import BayesNet, JointTable, read_network
from .results import CrossCheck


def crosscheck(
    model: BayesNet | PathLike | JointTable | Learner | Sequence[Learner] | Evaluation,
    data: TableLike | ColumnLike | None = None,
    target: Label | ColumnLike = None,
    *,
    reference: PathLike | BayesNet | nx.DiGraph[Any] | None = None,
    cases: int = 20,
    seed: int = 0,
) -> CrossCheck:
    """Compare a model's answers with those of pgmpy or scikit-learn.

    Parameters
    ----------
    model : BayesNet, path, JointTable, learner, list of learners or Evaluation
        A fitted learner is checked as it stands, and must have been fitted at once and without
        weights. Another is copied and fitted first, and so is one with a `class_weight`, without
        it. A path is that of a network.
    data : DataFrame, optional
        For a learner, its training rows. For a network, rows of evidence; by default they are
        drawn from it. For a joint table, the frame or Series that it was made from.
    target : label or column, optional
        For a learner, the target column or its name. For a network, the variable to ask about;
        by default up to four at random.
    reference : path, BayesNet or pgmpy model, optional
        What a network should equal. By default it is pgmpy's reading, with normalised rows, of
        the BIF file that `model` names. Failing that, pgmpy is given the network's tables, so
        that it checks only the inference, and a notice says so.
    cases : int, default 20
        The most rows to put to pgmpy.
    seed : int, default 0
        For the rows that are drawn or chosen, and for the samplers.

    Returns
    -------
    CrossCheck
        Every number that was compared, with a verdict.

    Raises
    ------
    InputError
        If a learner comes without its rows, or there is no check for such a model.

    Notes
    -----
    These must be equal to within 1e-9.

    - A network: each table, if there is a reference; posteriors, marginals and log likelihoods;
      the probability of the most probable setting. pgmpy cannot search a large network's
      settings, so that is checked in full on a few variables, and on all of them by showing that
      no single change improves it.
    - Three of a network's effects: that the adjustment set meets the back-door criterion by
      networkx; on a small graph, whether any set would if one variable were unobserved; and for
      tables, that `do` equals the adjustment formula on pgmpy's joint.
    - A network from `fit_network`: also its graph's tables under three priors, and three scores,
      worked out anew on the complete rows. pgmpy's K2 has a constant for parent settings that
      never occur, which is taken off.
    - A network with continuous or logistic nodes: means, sds, a quantile, the probability of a
      range, posteriors, scored rows and log densities, by the closed form for each setting of the
      unobserved categories. If every variable is continuous, also by pgmpy. A quantity's tolerance
      is in proportion to its size, and widens if the findings are nearly collinear. A reference is
      compared by these answers, and not node by node.
    - `BayesNetClassifier`: posteriors, and its tables if no row has a blank.
    - A joint table: posteriors, probabilities and the most probable setting, by a pgmpy factor.
    - Naive Bayes: every row's probabilities, by `CategoricalNB` or, on a standardised column,
      `GaussianNB`, fitted to each column's known rows. The robust density is worked out again with
      SciPy, and the model is also refitted as Gaussian. For text, the peer is `CountVectorizer`
      with `MultinomialNB` or `BernoulliNB`.
    - Trees: the first 15 splits' gains, by scikit-learn's trees on one column's ranks at a time;
      that no split was better, unless by gain ratio; the leaves.
    - kNN: SciPy's distances; scikit-learn's votes on untied queries; shared votes on tied ones.
    - Nearest mean: that the chosen mean is the nearest of `NearestCentroid`.
    - Single neurons: outputs, and the result of three epochs in one order, by `Perceptron` or SGD
      on squared error.
    - MLP: outputs and gradient, by scikit-learn's MLP with our weights.
    - Ensembles: probabilities and each boosting round's error, worked out from the members.
    - Forests: predictions, by walking every tree with NumPy. In a copy's one tree, grown on all
      columns cut to 30 levels: the leaves, and the first 15 gains by scikit-learn's stumps.
    - Gradient boosting: predictions, likewise. To within 1e-4, a copy's first splits, and its
      three rounds of Newton steps.

    The other comparisons are not exact.

    - In a network from `fit_network`, each variable's distribution must be within 0.03 and four
      standard errors of its shares of the fitted rows, unless a dict gave the prior.
    - Each sampler that calls itself reliable must be within five standard errors of pgmpy's exact
      answer. Rejection and likelihood weighting are also set beside pgmpy's samplers, unless the
      evidence is rare or there are over 120 variables. Its Gibbs sampler takes no evidence.
    - Where a logistic node depends on an unobserved number, the reference is numerical integration.
      An estimate must be within six of its standard errors, plus the grid's own error and 1e-4 of
      its size. If a case's ancestors have over 4,096 unobserved settings, or need over three
      dimensions, its furthest findings are dropped, or else it is skipped. A notice counts each.
    - In a network from `fit_network`, up to 20 regressions are fitted anew by maximum likelihood.
      Fitted means and sds must be within 1e-4 sds of `LinearRegression`'s, and a logistic node
      about as likely as `LogisticRegression`'s, or more so.
    - An SVM's margins must be within 20 times `tol` of those of `SVC`, as a share of the largest.
      Above 5,000 distinct rows, a copy is checked on a sample.
    - Logistic and linear regression: the coefficients must give the model's answers, exactly.
      Those must be within 0.01, of a probability or of the target's sd, of scikit-learn's with the
      same penalty, on words after `TfidfVectorizer`. Above 2,000 rows, or 300 with an L1 penalty,
      that is checked with a copy on a sample.
    - Trees, neurons and ensembles part ways with their peers by chance. Given the same matrix, our
      held-out score must not be lower by more than three standard errors plus 0.03.

    Examples
    --------
    >>> from priorly.datasets import load_table
    >>> from priorly.learning import NaiveBayesClassifier
    >>> from priorly.reports import crosscheck
    >>> crosscheck(NaiveBayesClassifier(), load_table("email_reading"), "UserAction").ok
    True
    """
    require_count("cases", cases, least=1)
    require_count("seed", seed, least=0)
    rows, asked = converted(data), converted(target)
    if isinstance(model, str | os.PathLike):
        from .pgmpy_peer import read_with_pgmpy

        path, model = model, read_network(model)
        reference = read_with_pgmpy(path) if reference is None else reference
    if isinstance(model, JointTable):
        from .joint_tables import check_joint_table

        return check_joint_table(model, rows, cases, seed)
    if isinstance(model, BayesNet):
        from .continuous_networks import check_continuous
        from .networks import check_network

        check = check_continuous if model._model.regressions else check_network
        frame = None if rows is None else as_pandas(rows)
        return check(model, reference, frame, asked, cases, seed)
    from sklearn.base import clone

    from .learners import check_learners

    if isinstance(model, Evaluation):
        rows, asked = model.task.inputs(True), model.task.y
        given = list(model.models.values())  # Other libraries' estimators have no cross-check.
        if model.task.weights is not None:  # The references weigh no rows.
            given = [clone(x) if isinstance(x, Learner) else x for x in given]
        model = [x for x in given if isinstance(x, Learner)] or given
    if rows is None or asked is None or reference is not None:
        raise InputError("A learner is checked on its training rows: crosscheck(model, X, y).")
    learners = list(model) if isinstance(model, Sequence) else [model]
    return check_learners(learners, rows, asked, seed)
