from .adjustment import LinearAdjuster as LinearAdjuster
from .filters import PrevalenceFilter as PrevalenceFilter
from .normalisation import CLR as CLR
from .normalisation import LogCPM as LogCPM
from .normalisation import QuantileNormalizer as QuantileNormalizer
from .normalisation import Rarefier as Rarefier
