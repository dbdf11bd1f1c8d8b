# @package selectors.moderated_t
# limma's moderated t or F, allowing for data.batch, data.covariates and pairs in data.group
_target_: simbench.selectors.ModeratedTSelector
trend: false  # true lets the prior variance follow the mean, which suits log-CPM
