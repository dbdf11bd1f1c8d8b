"""Whether something other than the features goes with the outcome."""

from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.linear import basis_of, indicators, with_intercept


def check_separable(dataset: Dataset, name: str) -> None:
    """Refuse batches and covariates that would take the difference between classes with them."""
    nuisance, classes = dataset.nuisance(), indicators(dataset.y)
    if nuisance.shape[1] and not basis_of(classes, with_intercept(nuisance)).shape[1]:
        raise InputError(
            f"In {name}, the batch or the covariates equal the label: they tell the classes apart "
            "perfectly. No method can then tell their effects from those of the classes. Use "
            "samples whose batches hold several classes, or leave that annotation out."
        )
