# @package selectors.rank_test
# Rank test whose p-values hold for skewed and sparse features, allowing for data.batch and data.covariates
_target_: simbench.selectors.RankTestSelector
