from .nearest import NearestNeighborClassifier
from .risk import meta_recognition_curve
from .svm import MissingFeatureSVC

__all__ = ["MissingFeatureSVC", "NearestNeighborClassifier", "meta_recognition_curve"]
