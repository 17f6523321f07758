import json
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from support import DAMAGE, damaged

import tensorsub as ts

KEY = ts.Key(bytes(range(32)))
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module", params=[None, KEY], ids=["plain", "protected"])
def saved(request, orl, tmp_path_factory):
    key, path = request.param, tmp_path_factory.mktemp("model") / "a.model"
    model = ts.FaceRecognizer(None, privacy=key and ts.FeatureELE(key)).fit(
        orl.images[:30:5], ["Zoë", "Zoë", "b", "b", "=1", "=1"]
    )
    model.save(path)
    return model, path, key


def test_a_model_comes_back_whole(saved, orl):
    model, path, key = saved
    loaded = ts.FaceRecognizer.load(path, key)
    np.testing.assert_array_equal(loaded.class_scores(orl.images[:30]), model.class_scores(orl.images[:30]))
    np.testing.assert_array_equal(loaded.templates_, model.templates_)
    assert (repr(loaded), loaded.threshold_, loaded.classes_.tolist()) == (
        repr(model),
        model.threshold_,
        ["=1", "Zoë", "b"],
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_protected_file_shows_neither_names_nor_templates_nor_key(saved):
    model, path, key = saved
    data = path.read_bytes()
    assert (b"Zo\\u00eb" in data, model.templates_[0].tobytes()[:64] in data) == (key is None, key is None)
    assert bytes(range(32)) not in data
    assert bytes(range(32)).hex().encode() not in data
    attempts = (
        [(None, "give its key"), (ts.Key.generate(), "not saved with this key")] if key else [(KEY, "takes no key")]
    )
    for other, message in attempts:
        with pytest.raises(ValueError, match=message):
            ts.FaceRecognizer.load(path, other)


@given(how=DAMAGE)
def test_a_damaged_file_gives_an_error_or_the_same_model(saved, how):
    model, path, key = saved
    (broken := path.with_name("broken.model")).write_bytes(damaged(path.read_bytes(), how))
    try:
        outcome = ts.FaceRecognizer.load(broken, key).templates_.tobytes()
    except ValueError as error:
        outcome = str(error)
    assert outcome == model.templates_.tobytes() or "broken.model" in outcome


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "Upgrade"), ({"format": "x"}, "is not a"), ({"labels": [1]}, "damaged")]
)
def test_newer_foreign_and_inconsistent_files(tmp_path, change, message):
    with zipfile.ZipFile(STORED / "v1.model") as old, zipfile.ZipFile(tmp_path / "a.model", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, json.dumps(json.loads(old.read(name)) | change) if name == "header.json" else old.read(name)
            )
    with pytest.raises(ValueError, match=rf"a\.model .*{message}"):
        ts.FaceRecognizer.load(tmp_path / "a.model")


@pytest.mark.parametrize(("name", "key"), [("v1.model", None), ("v1-protected.model", KEY)])
def test_version_1_files_open_and_their_templates_match_todays(orl, name, key):
    model = ts.FaceRecognizer.load(STORED / name, key)
    assert model.predict(orl.images[3:30:10]).tolist() == ["s1", "s2", "s3"]
    assert model.identify(orl.images[[0, 35, 45]]).tolist() == ["s1", "unknown", "unknown"]
    model.enroll(orl.images[:1], "s1")
    np.testing.assert_allclose(model.templates_[-1], model.templates_[0], atol=2e-3)


def test_only_feature_ele_can_be_saved(orl, tmp_path):
    model = ts.FaceRecognizer(None, privacy=ts.DUCAFilter()).fit(orl.images[:20:5], orl.labels[:20:5])
    with pytest.raises(ValueError, match="Only FeatureELE"):
        model.save(tmp_path / "a.model")
    assert not list(tmp_path.iterdir())
