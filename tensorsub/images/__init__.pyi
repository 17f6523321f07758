from .gabor import GaborTensor
from .imputer import PixelImputer
from .spectra import FourierTransform, WaveletTransform

__all__ = ["FourierTransform", "GaborTensor", "PixelImputer", "WaveletTransform"]
