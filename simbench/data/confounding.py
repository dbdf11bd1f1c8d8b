"""Whether something other than the features goes with the outcome."""

from simbench.data.dataset import Dataset
from simbench.errors import InputError
from simbench.linear import basis_of, outcome_columns, with_intercept


def check_separable(dataset: Dataset, name: str) -> None:
    """Refuse batches and covariates that would take the outcome's effects with them."""
    nuisance, outcome = dataset.nuisance(), outcome_columns(dataset.outcome.numeric(dataset.y))
    if nuisance.shape[1] and not basis_of(outcome, with_intercept(nuisance)).shape[1]:
        raise InputError(
            f"In {name}, the batch or the covariates equal the label: they predict it perfectly. "
            "No method can then tell their effects from those of the outcome. Use samples whose "
            "batches each hold several outcomes, or leave that annotation out."
        )
