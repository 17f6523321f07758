"""``fit`` of every estimator that learns something."""

import tensorsub as ts
from timing import Case, peers
from timing.inputs import INPUTS, KINDS, make_estimator, make_input
from timing.references import fit_products, packaged_peer, plain_function


def cases(wanted):
    for kind, name in ((kind, name) for kind in KINDS for name in INPUTS if wanted(kind.__name__, name)):
        X, y, extras = make_input(kind, name)
        model = make_estimator(kind)
        if plain_function(kind, X.shape[1:]):
            continue
        if kind is ts.NearestNeighborClassifier:
            continue  # the peer puts its work off until it predicts, so `apply` times both steps too
        if peer := packaged_peer(kind, X, y):
            against = {peer[0]: lambda: peer[1].fit(peers.flat(X), y)}
        elif kind is ts.FaceRecognizer:
            against = {"LBPH": lambda: peers.lbph(X, y)}
        else:
            against = {"products": fit_products(model.fit(X, y, **extras), X)}
        yield Case(kind.__name__, name, lambda: model.fit(X, y, **extras), against)
