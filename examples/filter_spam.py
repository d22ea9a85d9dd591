"""A spam filter: how well it would do, a threshold that spares wanted mail, and its reasons.

Usage: filter_spam.py [FILE], where the file has the columns Message and Kind, and one kind is spam.
"""

import sys

import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from priorly.datasets import load_table, read_table
from priorly.learning import TextNaiveBayesClassifier, load_model, save_model

mail = read_table(sys.argv[1]) if len(sys.argv) > 1 else load_table("messages")
if not {"Message", "Kind"} <= set(mail.columns):
    sys.exit(f"The file's first line must name Message and Kind, but it has {list(mail.columns)}.")
# A copy of a message in another fold would flatter the filter.
mail = mail.dropna(subset=["Message", "Kind"]).drop_duplicates("Message")
is_spam = mail["Kind"].astype(str).str.lower() == "spam"
if min(is_spam.sum(), (~is_spam).sum()) < 5:
    sys.exit("At least five messages must have the Kind spam, and five another.")
model = TextNaiveBayesClassifier(stemmer="english")

# Each message is scored by a filter that has not seen it.
folds = StratifiedKFold(5, shuffle=True, random_state=0)
risk = cross_val_predict(model, mail["Message"], is_spam, cv=folds, method="predict_proba")[:, 1]
thresholds = pd.Index([0.5, 0.9, 0.99, 0.999], name="threshold")
blocked = pd.DataFrame({threshold: risk > threshold for threshold in thresholds}, mail.index)
rates = pd.DataFrame(
    {"spam caught": blocked[is_spam].mean(), "wanted lost": blocked[~is_spam].mean()}, thresholds
)
print(f"{len(mail):,} messages, of which {is_spam.sum():,} are spam")
print(rates.to_string(float_format="{:.1%}".format), end="\n\n")
chosen = min(rates.index[rates["wanted lost"] <= 0.001], default=thresholds[-1])
print(f"Block above {chosen}, which lost {rates.loc[chosen, 'wanted lost']:.1%} of wanted mail.\n")

save_model(model.fit(mail["Message"], is_spam), "spam.priorly")

# Later, on new mail.
spam_filter = load_model("spam.priorly")
inbox = pd.DataFrame({"Message": ["Claim your cash prizes now!", "Free for lunch tomorrow?"]})
inbox["risk"] = spam_filter.predict_proba(inbox["Message"])[:, 1]
inbox["blocked"] = inbox["risk"] > chosen
inbox["because of"] = [
    ", ".join(spam_filter.explain(text)["support"].drop("(prior)").nlargest(3).index)
    for text in inbox["Message"]
]
print(inbox.round(3).to_string(index=False))
