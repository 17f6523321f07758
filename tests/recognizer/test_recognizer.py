import cv2
import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import tensorsub as ts

TRAIN = np.arange(400) % 10 < 4


@pytest.fixture(scope="module")
def crowd(orl):
    """Twenty people: enough that the bundled faces do not serve as background."""
    return ts.FaceRecognizer().fit(orl.images[:200][TRAIN[:200]], orl.labels[:200][TRAIN[:200]])


def test_members_are_named_and_strangers_are_not(orl, crowd):
    names = crowd.identify(orl.images[~TRAIN])
    assert np.mean(names[:120] == orl.labels[~TRAIN][:120]) > 0.85
    assert np.mean(names[120:] == "unknown") > 0.95
    assert "unknown" not in crowd.predict(orl.images[~TRAIN])


def test_crops_of_any_size_colour_and_scale(orl, crowd):
    face = orl.images[5]
    forms = [
        face,
        face / 255,
        cv2.resize(face, (300, 400)),
        np.dstack([face] * 3),
        face[..., None] * np.array([1, 0.8, 0.7]),
        face.tolist(),
    ]
    scores = crowd.class_scores(forms)
    np.testing.assert_allclose(scores, scores[[0] * 6], atol=0.02)


def test_hidden_pixels_in_probes_and_in_training(orl, crowd):
    hidden = orl.images[:200] * 1.0
    hidden[:, 56:] = np.nan
    assert crowd.score(hidden[~TRAIN[:200]], orl.labels[:200][~TRAIN[:200]]) > 0.9
    model = ts.FaceRecognizer(None).fit([*hidden[:50:10], *orl.images[1:50:10]], [*range(5)] * 2)
    assert model.predict(orl.images[2:50:10]).tolist() == [*range(5)]


@pytest.mark.parametrize("people", [1, 3, 20])
def test_what_is_no_face_gets_no_name(orl, crowd, people):
    model = crowd if people == 20 else ts.FaceRecognizer().fit(orl.images[: 10 * people], orl.labels[: 10 * people])
    rng, ramp = np.random.default_rng(0), np.tile(np.arange(64), (64, 1))
    blobs = [cv2.resize(rng.random((n, n)), (64, 64), interpolation=cv2.INTER_CUBIC) for n in range(3, 64)]
    others = [0 * ramp, 0 * ramp + 255, ramp, ramp.T, ramp // 8 % 2, np.full((64, 64), np.nan), *blobs]
    assert set(model.identify(others)) == {"unknown"}


def test_enrolling_and_forgetting_give_the_model_that_a_fresh_fit_gives(orl):
    X, y = orl.images[:40:2], orl.labels[:40:2]
    three, four = ts.FaceRecognizer().fit(X[:15], y[:15]), ts.FaceRecognizer().fit(X, y)
    before = three.class_scores(X)
    np.testing.assert_allclose(three.enroll(X[15:], "s4").class_scores(X), four.class_scores(X), atol=1e-4)
    np.testing.assert_allclose(four.forget("s4").class_scores(X), before, atol=1e-4)
    assert (len(four.templates_), four.classes_.tolist()) == (15, ["s1", "s2", "s3"])


def test_refusals_leave_the_model_as_it_was(orl):
    model = ts.FaceRecognizer().fit(orl.images[:2], ["anna"] * 2)
    for call, message in [
        (lambda: model.forget("bob"), "Nobody named 'bob'"),
        (lambda: model.forget("anna"), "only person"),
        (lambda: model.enroll(orl.images[:1], "unknown"), "answer for strangers"),
        (lambda: model.enroll(orl.images[:1], 7), "like 'anna'"),
        (lambda: model.enroll([np.zeros((9, 9))], "bob"), r"X\[0\] is blank"),
        (lambda: model.predict(orl.images[0]), r"as \[face\]"),
        (lambda: model.predict(np.zeros((32, 32, 3))), r"as \[face\]"),
        (lambda: model.predict([]), "no faces"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert model.identify(orl.images[:1]).tolist() == ["anna"]


def test_colour_is_used_when_every_photo_has_it(orl):
    tints = np.array([[1, 0.7, 0.5], [0.5, 0.7, 1]])[np.arange(10) % 2]
    X = orl.images[:10, ..., None] * tints[:, None, None]
    model = ts.FaceRecognizer(None).fit(X[:6], np.arange(6) % 2)
    assert model.predict(X[6:]).tolist() == [0, 1, 0, 1]
    assert np.isfinite(model.class_scores(orl.images[:2])).all()


@pytest.mark.parametrize("privacy", [None, ts.FeatureELE(ts.Key(bytes(32))), ts.DUCAFilter()])
def test_it_cross_validates_with_any_privacy_stage(orl, privacy):
    assert (
        cross_val_score(ts.FaceRecognizer(None, privacy=privacy), orl.images[:40], orl.labels[:40], cv=2).mean() > 0.9
    )


def test_its_own_cross_validation_learns_nothing_from_the_tested_photos(orl):
    shuffled = np.random.default_rng(0).permutation(orl.labels[:50])
    assert ts.FaceRecognizer(None).fit(orl.images[:50], shuffled).cross_validate().mean() < 0.45
    hits = ts.FaceRecognizer(None).fit(orl.images[:41], orl.labels[:41]).cross_validate()
    assert (len(hits), hits.mean()) == (40, 1)
