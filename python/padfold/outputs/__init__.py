"""The one publisher. Every file that padfold writes for a user gets its name here."""

from padfold.outputs.paths import file_errors, same_file
from padfold.outputs.publisher import Outputs, Progress, document_of, save

__all__ = ["Outputs", "Progress", "document_of", "file_errors", "same_file", "save"]
