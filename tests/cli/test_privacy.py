from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import save_image

import tensorsub as ts

RNG = np.random.default_rng(0)
IMAGES = {
    "grey.pgm": RNG.integers(0, 256, (7, 9), dtype=np.uint8),
    "é/colour.bmp": RNG.integers(0, 256, (13, 6, 3), dtype=np.uint8),
    "é/alpha.png": RNG.integers(0, 256, (5, 5, 4), dtype=np.uint8),
    "deep.png": RNG.integers(0, 65536, (8, 8), dtype=np.uint16),
}


@pytest.fixture(autouse=True)
def _originals(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name, image in IMAGES.items():
        save_image(Path("in", name), image)
    Path("in/.DS_Store").write_bytes(b"\0")
    assert cli("keygen", "k").status == 0


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("scheme", ["ele", "le", "etc"])
def test_a_folder_comes_back_exactly(cli, scheme):
    before = contents()
    assert cli("scramble", "in", "--key", "k", "--out", "hidden", "--scheme", scheme).status == 0
    assert cli("unscramble", "hidden", "--key", "k", "--out", "back").status == 0
    for name, image in IMAGES.items():
        with (
            Image.open(Path("back", name).with_suffix(".png")) as back,
            Image.open(Path("hidden", name).with_suffix(".png")) as hidden,
        ):
            np.testing.assert_array_equal(back, image)
            assert np.mean(np.asarray(hidden) == image) < 0.6
    assert before.items() <= contents().items()


def test_files_match_the_estimator_and_carry_no_exif(cli):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 3, "SecretCam"
    save_image(Path("a.png"), IMAGES["é/colour.bmp"], exif=exif)
    cli("scramble", "a.png", "--key", "k", "--out", "b.png")
    assert b"SecretCam" not in Path("b.png").read_bytes()
    expected = ts.ELE(ts.Key.load("k")).transform(IMAGES["é/colour.bmp"][None, ::-1, ::-1])[0]
    np.testing.assert_array_equal(ts.images.read_image("b.png"), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("keygen k", "k: File exists"),
        ("unscramble hidden --key other --out back", "deep.png was not scrambled with this key"),
        ("unscramble altered.png --key k --out back", "altered.png is not a tensorsub scrambled image"),
        ("unscramble in --key k --out back", "is not a tensorsub scrambled image"),
        ("scramble in --key k --out hidden", "exists already"),
        ("scramble in --key k --out in/sub", "lies inside"),
        ("scramble in/deep.png --key k --out in", "File exists"),
        ("scramble in/deep.png --key k --out lossy.jpg", "must be a .png"),
        ("scramble in --key in/deep.png --out back", "is not a tensorsub key"),
        ("scramble twins --key k --out back", "would both be written"),
    ],
)
def test_refusals_name_the_file_and_write_nothing(cli, arguments, message):
    cli("keygen", "other")
    cli("scramble", "in", "--key", "k", "--out", "hidden")
    cv2.imwrite("altered.png", cv2.imread("hidden/grey.png"))
    for name in ("a.png", "a.bmp"):
        save_image(Path("twins", name), IMAGES["grey.pgm"])
    before, result = contents(), cli(*arguments.split())
    assert (result.status, message in result.err, contents() == before) == (1, True, True)


def test_a_version_1_image_opens(orl):
    stored = Path(__file__).parents[1] / "stored" / "v1-scrambled.png"
    (back,) = ts.privacy.unscramble_files(stored, "back", ts.Key(bytes(range(32))))
    np.testing.assert_array_equal(ts.images.read_image(back), orl.images[0, :30, :30])


def test_an_audit_writes_its_page_once(cli):
    arguments = ["audit", "--size", "12", "--privacy", "image-ele", "--out", "found"]
    assert cli(*arguments).status == 0
    assert Path("found/audit.html").read_text("utf-8").count("data:image/png") == 2
    assert pd.read_csv("found/audit.csv").set_index("measure").value["exact pixels"] > 0.99
    assert "earlier audit" in cli(*arguments).err
