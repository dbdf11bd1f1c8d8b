"""The commands whose keys, seeds, dataset names and selections are recorded."""

BLOB = "data.sigma=4 data.n_samples=40 data.n_features=14 data.imbalanced=false"
FILE = "data.path=samples.csv data.label=status"
FEW = "resampling.n=2 shuffles.n=1 shuffles.resamples=2"

SELECTORS = """anova boruta elastic_net ensemble ensemble_heterogeneous ensemble_hybrid ga gini
    grouped information_gain lasso lasso_codes margin_weighted mrmr mutual_info outliers_removed
    pearson random rebalanced relieff rfecv spearman stability_selection t_test tree variance"""
GENERATORS = """blobs blobs_fading blobs_hard blobs_medium blobs_small blobs_standard classical
    classification corral correlated friedman1 led madelon monk3 moons nonlinear parity rings xor"""
EXPERIMENTS = """bootstrap_bias classical noise nonlinear overlap overlap_fair quick redundancy
    stabilisers"""
SCHEMES = "all auto bootstrap disjoint fresh fresh_few kfold subsample"
PERTURBATIONS = """imbalance=3:2:2:1 subsample=0.7 redundant=3 irrelevant=4 attribute_noise=0.5
    outliers=0.2 missing=0.1 label_noise=0.2"""

#: These are run.
FITTED = [
    *(f"{BLOB} selectors={name}" for name in SELECTORS.split()),
    *(f"data={name} selectors=anova complexity=[]" for name in GENERATORS.split()),
    *(f"data={name} selectors=anova {FEW}" for name in ("breast_cancer", "digits", "wine")),
    *(f"experiment={n} selectors=anova replicates=1 complexity=[]" for n in EXPERIMENTS.split()),
    *(f"{BLOB} selectors=anova resampling={name} resampling.n=4" for name in SCHEMES.split()[2:]),
    *(f"{BLOB} selectors=anova resampling={name}" for name in ("all", "auto", "none")),
    *(f"{BLOB} selectors=anova perturb.{setting}" for setting in PERTURBATIONS.split()),
    *(
        f"{BLOB} selectors=anova classifier={name}"
        for name in ("auto", "forest", "knn", "linear_svm", "logistic", "none")
    ),
    f"{BLOB} selectors=tree seed=7 replicates=2 k=[2,5]",
    f"{BLOB} selectors=mrmr k=[2,5] backend=local",
    f"{BLOB} selectors=anova data.target_bayes_error=0.2",
    f"{BLOB} selectors=anova resampling=kfold resampling.n=3 resampling.repeats=2",
    f"{BLOB} selectors=anova resampling=subsample resampling.n=2 resampling.stratified=false",
    f"{BLOB} selectors=ensemble "
    "selectors.ensemble.selector._target_=simbench.selectors.GiniSelector",
    f"--config-dir plugin {BLOB} selectors=mean_gap",
    "--config-dir plugin data=shifted selectors=[mean_gap,tree] resampling=fresh resampling.n=2",
    f"experiment=file {FILE} {FEW}",
    f"experiment=file {FILE} {FEW} selectors=lasso data.group=patient resampling=disjoint",
    f"experiment=file {FILE} {FEW} selectors=tree preprocess.log=true preprocess.prefilter=8",
    f"data=file {FILE} {FEW} selectors=tree preprocess.log=true preprocess.log_floor=8",
    f"data=file {FILE} {FEW} selectors=anova data.scale=standard perturb.label_noise=0.1",
    f"experiment=planted {FILE} data.n_relevant=3 selectors=anova replicates=1",
    f"data=planted {FILE} data.n_relevant=3 data.strength=0.5 data.n_samples=null selectors=gini",
    f"experiment=genomics selectors=t_test complexity=[] k=5 {FEW}",
    f"data=genomics data.name=hbc selectors=gini complexity=[] {FEW}",
]

#: These are only planned, at their full size.
PLANNED = [
    *(f"experiment={name}" for name in (*EXPERIMENTS.split(), "genomics")),
    f"experiment=file {FILE}",
    f"experiment=planted {FILE} data.n_relevant=3",
    "experiment=quick backend=dask",
]

#: The columns of runs.csv that are recorded beside the selections.
SCORES = ("accuracy",)
