import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import save_image

import tensorsub as ts


@pytest.fixture
def photos(orl, tmp_path, monkeypatch):
    """Four photos each of two people, and a sideways party photo of both and a stranger."""
    monkeypatch.chdir(tmp_path)
    for person, name in [(1, "Zoë"), (4, "bob"), (7, "cy"), (12, "di")]:
        for shot in range(4):
            save_image(
                tmp_path / ("photos" if person < 5 else "later") / name / f"{shot}.png", orl.images[10 * person + shot]
            )
    party = np.hstack([np.pad(orl.images[row], 40, "edge") for row in (45, 75, 15)]).repeat(3, 0).repeat(3, 1)
    exif = Image.Exif()
    exif[0x0112] = 6
    save_image(tmp_path / "party.jpg", np.rot90(party), exif=exif)
    return tmp_path / "photos"


def names(result):
    return [face["name"] for face in json.loads(result.out)]


def test_train_identify_enroll_forget(cli, photos):
    save_image(photos / "bob" / "wall.png", np.zeros((80, 80), np.uint8))
    (photos / "bob" / "party.jpg").write_bytes((photos.parent / "party.jpg").read_bytes())
    (photos / "bob" / "torn.jpg").write_bytes(b"\xff\xd8")
    trained = cli("train", photos, "--out", "m")
    assert trained.status == 0
    assert all(
        text in trained.err
        for text in ("wall.png shows no face", "party.jpg shows 3 faces", "torn.jpg does not decode")
    )
    assert "Cross-validated accuracy: 100.0 % of 8 photos" in trained.out
    assert "exists" in cli("train", photos, "--out", "m").err

    found = cli("identify", "m", "party.jpg", "--json", "--annotate", "named.png")
    assert names(found) == ["bob", "unknown", "Zoë"]
    assert list(json.loads(found.out)[0]) == ["file", "box", "name", "score"]
    with Image.open("named.png") as picture:
        x, y, _, _ = json.loads(found.out)[0]["box"]
        assert (picture.size, picture.getpixel((x, y))) == ((1548, 576), (0x1B, 0x7F, 0x3B))
    assert "unknown" not in names(cli("identify", "m", "party.jpg", "--json", "--threshold", "off"))

    assert cli("enroll", "m", "cy", "later/cy").status == cli("forget", "m", "Zoe\u0308").status == 0
    assert names(cli("identify", "m", "party.jpg", "--json")) == ["bob", "cy", "unknown"]
    assert b"Zo" + b"\\u00eb" not in (photos.parent / "m").read_bytes()


def test_a_bad_probe_does_not_stop_the_others_and_no_photo_is_drawn_over(cli, photos):
    cli("train", photos, "--out", "m")
    before = (photos.parent / "party.jpg").read_bytes()
    result = cli("identify", "m", "gone.jpg", "party.jpg")
    assert (result.status, "gone.jpg" in result.err, "party.jpg: bob (score" in result.out) == (1, True, True)
    assert cli("identify", "m", "party.jpg", "--annotate", "party.jpg").status == 1
    assert (photos.parent / "party.jpg").read_bytes() == before
    assert "is not a tensorsub model" in cli("identify", "party.jpg", "party.jpg").err


def test_a_protected_model_takes_its_key(cli, photos):
    cli("keygen", "k")
    assert cli("train", photos, "--out", "m", "--key", "k").status == 0
    assert "give its key" in cli("identify", "m", "party.jpg").err
    assert cli("enroll", "m", "cy", "later/cy", "--key", "k").status == 0
    assert names(cli("identify", "m", "party.jpg", "--json", "--key", "k")) == ["bob", "cy", "Zoë"]


def test_two_enrolments_at_once_lose_neither(cli, photos):
    cli("train", photos, "--out", "m")
    runs = [
        subprocess.Popen([sys.executable, "-m", "tensorsub", "enroll", "m", name, f"later/{name}"])
        for name in ("cy", "di")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert ts.FaceRecognizer.load("m").classes_.tolist() == ["Zoë", "bob", "cy", "di"]
