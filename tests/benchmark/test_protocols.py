import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from support import make_people

import tensorsub as ts
from tensorsub.benchmark import FirstPerClass, HoldOutCondition, LeaveOneImageOut, RandomPerClass

X, Y = make_people()
GROUPS = np.arange(30) % 3


@pytest.mark.parametrize(
    "protocol",
    [RandomPerClass(3, 30), FirstPerClass(2), LeaveOneImageOut(), HoldOutCondition(), HoldOutCondition(train_on=[0])],
)
def test_copies_never_stand_on_both_sides_and_scikit_learn_takes_the_splitter(protocol):
    copied = X.copy()
    copied[[1, 5, 8]] = X[[0, 3, 0]]  # within a person, and between two
    splits = list(protocol.split(copied, Y, GROUPS))
    assert len(splits) == protocol.get_n_splits(copied, Y, GROUPS)
    for train, test in splits:
        assert len(test)
        assert not {copied[row].tobytes() for row in train} & {copied[row].tobytes() for row in test}
    assert cross_val_score(ts.NearestNeighborClassifier(), X, Y, groups=GROUPS, cv=protocol).min() == 1


def test_random_splits_are_seeded_balanced_and_different():
    first, again, other = (
        [train.tolist() for train, _ in RandomPerClass(2, 5, seed).split(X, Y)] for seed in (0, 0, 1)
    )
    assert first == again != other
    assert len({tuple(train) for train in first}) == 5
    assert all(np.bincount(Y[train]).tolist() == [2] * 5 for train in first)


def test_first_and_held_out_rows():
    assert next(FirstPerClass(1).split(X, Y))[0].tolist() == [0, 6, 12, 18, 24]
    groups = np.array(["b", "a", None, "c"], object)
    splits = [
        (train.tolist(), test.tolist()) for train, test in HoldOutCondition(train_on=["b"]).split(X[:4], None, groups)
    ]
    assert splits == [([0], [1]), ([0], [3])]


def test_people_with_too_few_images_are_named():
    with pytest.raises(ValueError, match="nobody has more than 6"):
        RandomPerClass(6).split(X, Y)
    with pytest.warns(UserWarning, match="none is left to test for 4"):
        RandomPerClass(3).split(X[:-3], Y[:-3])
