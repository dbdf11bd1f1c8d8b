"""The commands whose keys, seeds, dataset names and selections are recorded for 0.2.0.

Version 0.2.0 also gave all that the record of 0.1.0 holds, so those commands are not repeated.
"""

LINEAR = "data=linear data.n_samples=48 data.n_features=14 data.n_relevant=3 complexity=[]"
FILE = "data.path=patients.csv data.features=gene*"
FEW = "resampling.n=2 shuffles.n=1 shuffles.resamples=2 complexity=[]"
OUTCOMES = {
    "classes": "data.label=status",
    "continuous": "data.label=score data.outcome=continuous",
    "survival": "data.time=months data.event=died",
}

ANY_OUTCOME = """anova bh bh_least_squares boruta elastic_net ensemble ensemble_heterogeneous
    ensemble_hybrid ga grouped knockoffs lasso least_squares margin_weighted moderated_t mrmr
    mutual_info outliers_removed pearson random relieff rfecv spearman stability_selection tree
    variance"""
SELECTORS = {
    "classes": f"{ANY_OUTCOME} gini information_gain lasso_codes rebalanced t_test",
    "continuous": f"{ANY_OUTCOME} lasso_codes",
    "survival": f"{ANY_OUTCOME} lasso_codes cox",
}
SMALL = "data.n_samples=40 data.n_features=30 data.n_relevant=4 complexity=[]"
EXPERIMENTS = "batch counts error_control regression survival"
CLASSES = f"experiment=file {FILE} {OUTCOMES['classes']} {FEW}"

#: These are run.
FITTED = [
    *(
        f"{LINEAR} data.outcome={outcome} selectors={name}"
        for outcome, names in SELECTORS.items()
        for name in names.split()
    ),
    *(f"data={name} {SMALL} selectors=anova" for name in ("counts", "two_classes")),
    *(f"experiment={name} {SMALL} selectors=anova replicates=1" for name in EXPERIMENTS.split()),
    *(
        f"{LINEAR} selectors=anova {settings}"
        for settings in (
            "data.distribution=skewed data.correlation=0.5 data.structure=block",
            "classifier=ridge",
            "classifier=forest_regressor",
            "data.outcome=survival classifier=cox",
            "resampling=fresh_four replicates=2 first_replicate=3",
            "data.outcome=classes classifier=logistic metrics=[roc_auc]",
        )
    ),
    f"{LINEAR} selectors=knockoffs selectors.knockoffs.method=[fixed_x,model_x]",
    f"{LINEAR} selectors=stability_selection selectors.stability_selection.max_false=1",
    f"{LINEAR} selectors=relieff selectors.relieff.n_neighbors=[1,8] tune.replicates=2",
    *(
        f"data=counts {SMALL} selectors=t_test preprocess.normalize={name}"
        for name in ("cpm", "tmm", "clr", "quantile")
    ),
    *(f"experiment=file {FILE} {each} {FEW} selectors=[anova,lasso]" for each in OUTCOMES.values()),
    f"{CLASSES} selectors=moderated_t data.covariates=[age] data.batch=plate",
    f"{CLASSES} selectors=moderated_t data.group=patient",
    f"{CLASSES} selectors=t_test data.batch=plate preprocess.adjust=true",
    f"experiment=file {FILE} {OUTCOMES['survival']} {FEW} selectors=cox data.covariates=[age]",
    f"experiment=implanted {FILE} data.label=status data.n_relevant=3 selectors=anova replicates=1",
]

#: These are only planned, at their full size.
PLANNED = [
    *(f"experiment={name}" for name in EXPERIMENTS.split()),
    *(f"experiment=advice {FILE} {each} k=3" for each in OUTCOMES.values()),
    f"experiment=implanted {FILE} data.label=status data.n_relevant=3",
]

#: The columns of runs.csv that are recorded beside the selections.
SCORES = ("natural_size", "accuracy", "roc_auc", "r2", "c_index")
