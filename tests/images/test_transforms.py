import numpy as np
import pytest
import pywt
from scipy.ndimage import correlate

import tensorsub as ts

RNG = np.random.default_rng(0)


def test_wavelet_features_are_pywavelets_bands_coarse_first():
    X = RNG.normal(size=(2, 16, 8))
    coarse, *levels = pywt.wavedec2(X[1], "db2", "periodization", 1)
    expected = np.concatenate([coarse.ravel(), *(band.ravel() for h, v, d in levels for band in (v, h, d))])
    np.testing.assert_allclose(ts.WaveletTransform(wavelet="db2").fit_transform(X)[1], expected)


def test_fourier_features_are_the_defining_sum_low_frequencies_first():
    X, (rows, columns) = RNG.normal(size=(1, 5, 4)), np.indices((5, 4))
    by_frequency = sorted(
        np.ndindex(5, 4), key=lambda k: (min(k[0], 5 - k[0]) / 5) ** 2 + (min(k[1], 4 - k[1]) / 4) ** 2
    )
    sums = (
        np.array([(X[0] * np.exp(-2j * np.pi * (u * rows / 5 + v * columns / 4))).sum() for u, v in by_frequency])
        / 20**0.5
    )
    np.testing.assert_allclose(ts.FourierTransform().fit_transform(X)[0], sums.real - sums.imag, atol=1e-12)
    shifted = np.roll(X, (2, 1), (1, 2))
    np.testing.assert_allclose(ts.FourierTransform(output="magnitude").fit_transform(shifted)[0], np.abs(sums))


@pytest.mark.parametrize("kind", [ts.WaveletTransform, ts.FourierTransform])
@pytest.mark.parametrize("shape", [(8, 16), (7, 5, 3), (9,)])
def test_spectra_invert(kind, shape):
    X = RNG.normal(size=(3, *shape))
    transform = kind().fit(X)
    np.testing.assert_allclose(transform.inverse_transform(transform.transform(X)), X, atol=1e-12)


def test_gabor_tensors_match_filtering_with_whole_kernels(orl):
    image, wavelengths = orl.images[0, ::6, ::6] * 1.0, (3, 5)
    curved, magnitudes = (image / image.mean() + 0.003) ** 0.4, np.empty((2, 6, 19, 16))
    for (scale, turn), _ in np.ndenumerate(magnitudes[..., 0, 0]):
        sigma, angle = 0.45 * wavelengths[scale], np.pi * turn / 6
        y, x = np.mgrid[(slice(-int(3 * sigma) - 1, int(3 * sigma) + 2),) * 2]
        envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
        envelope /= envelope.sum()
        down, across = (
            np.exp(2j * np.pi * along / wavelengths[scale]) for along in (y * np.sin(angle), x * np.cos(angle))
        )
        fast, slow = (down, across) if turn in (2, 3, 4) else (across, down)
        kernel = envelope * slow * (fast - (envelope * fast).sum())
        magnitudes[scale, turn] = np.abs(correlate(curved, kernel, mode="nearest"))
    power = (magnitudes**2).mean(axis=1, keepdims=True)
    energy = np.sqrt(0.7 * power + 0.3 * power.mean(axis=0))
    magnitudes /= energy + 0.4 * energy.mean(axis=(2, 3), keepdims=True)
    y, x = np.indices(image.shape)
    pool = np.exp(-((y - (4.5 * 1.9 - 0.5)) ** 2 + (x - 6.5) ** 2) / (2 * 0.9**2))
    ours = ts.GaborTensor(wavelengths, 6).fit_transform(image[None])
    assert ours.shape == (1, 10, 8, 12)
    np.testing.assert_allclose(ours[0, 4, 3], (magnitudes * pool).sum(axis=(2, 3)).ravel() / pool.sum(), rtol=1e-3)


def test_gabor_tensors_mirror_ignore_scale_and_mark_hidden_cells():
    X = RNG.integers(0, 256, (2, 32, 32, 3)).astype(float)
    gabor = ts.GaborTensor().fit(X)
    tensors = gabor.transform(X)
    np.testing.assert_allclose(gabor.transform(X[:, :, ::-1]), gabor.mirror(tensors), atol=1e-4)
    np.testing.assert_allclose(gabor.transform(X / 255), tensors, atol=1e-4)
    X[0, 16:], X[1] = np.nan, np.nan
    hidden = np.isnan(gabor.transform(X))
    assert hidden[0, 8:].all()
    assert hidden[1].all()
    assert not hidden[0, :8].any()


def test_the_imputer_keeps_visible_pixels_and_beats_the_mean_face():
    faces = ts.datasets.load("orl", 24).images * 1.0
    train, probes = faces[::2], faces[1::2]
    hidden = probes.copy()
    hidden[:100, 12:], hidden[100:, 5:10] = np.nan, np.nan
    is_hidden, filled = np.isnan(hidden), ts.PixelImputer().fit(train).transform(hidden)
    np.testing.assert_array_equal(filled[~is_hidden], probes[~is_hidden])
    assert np.isnan(hidden).any()
    assert np.std((filled - probes)[is_hidden]) < 0.8 * np.std((train.mean(axis=0) - probes)[is_hidden])
