"""Awkward labels, and reading the figures out of a page."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from priorly.reasoning import CPT, BayesNet

AWKWARD = ["<script>x()", "$a$ & \"b\" 'c'", r"back\N\slash", "_x{{ 7 }}", "値段", "цена", "سعر"]


def texts_in(svg):
    return {element.text.strip() for element in ElementTree.fromstring(svg).iter() if element.text}


def figures_in(page):
    return [base64.b64decode(data) for data in re.findall(r'src="data:[^,]*,([^"]*)"', page)]


def awkward_table():
    """Its target is AWKWARD[1]."""
    random = np.random.default_rng(0)
    kinds = np.arange(140) % len(AWKWARD)
    seen = np.where(random.random(140) < 0.3, random.permutation(kinds), kinds)
    return pd.DataFrame(
        {
            AWKWARD[0]: np.array(AWKWARD)[seen],
            AWKWARD[3]: kinds + random.normal(size=140),
            "bell\x07\x00" + "long" * 30: random.choice(["a\x1b\nb", "</td>"], 140),
            AWKWARD[1]: np.array(AWKWARD)[kinds],
        }
    )


def awkward_network():
    table = np.random.default_rng(0).dirichlet(np.ones(len(AWKWARD)), len(AWKWARD))
    return BayesNet(
        [
            CPT(AWKWARD[0], AWKWARD, table[0]),
            *(CPT(name, AWKWARD, table, parents=[AWKWARD[0]]) for name in AWKWARD[1:]),
        ]
    )
