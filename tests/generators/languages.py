"""The generators of programs whose values are known, by language."""

from .awkward import BUILDS, AwkwardProgram
from .golang import GoProgram
from .rust import RustProgram

# Each with its share of a round of tests/values.
LANGUAGES = {"c": (AwkwardProgram, len(BUILDS)), "rust": (RustProgram, 14), "go": (GoProgram, 4)}
