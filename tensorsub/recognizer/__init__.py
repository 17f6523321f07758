"""``FaceRecognizer``, its model file, and its use on whole photos."""

from tensorsub.recognizer.photos import Sighting, gather_faces, identify_photo, save_annotated
from tensorsub.recognizer.recognizer import UNKNOWN, FaceRecognizer

__all__ = ["UNKNOWN", "FaceRecognizer", "Sighting", "gather_faces", "identify_photo", "save_annotated"]
