"""The sections that any study may list by name. Each is a function of the `Results`."""

#: It has no function: it gathers what the others found, at the top of the page.
FINDINGS = "findings"
#: Each section's function, as "module:name" within this package, and what it shows.
SECTIONS = {
    "overview": ("overview:overview", "Who is best where, and each selector's headline measures"),
    "recovery": ("curves:recovery", "Curves and a heat map of how much of the truth is found"),
    "stability": ("curves:stability", "Curves of each stability measure"),
    "error_control": (
        "error_control:error_control",
        "The natural subsets: achieved against promised error rates, and power",
    ),
    "accuracy": ("curves:accuracy", "Stability against prediction, and curves of each metric"),
    "features": (
        "features:features",
        "The signature of real data, its ROC curve and the features' frequencies",
    ),
    "remedies": ("remedies:remedies", "Each stabiliser against the selector that it wraps"),
    "resampling_bias": ("resampling_bias:resampling_bias", "Each scheme against fresh samples"),
    "comparison": (
        "comparison:comparison",
        "Every pair of selectors on simulated data, and their ranks",
    ),
    "effects": ("effects:effects", "Which characteristics of simulated data matter, and how much"),
    "run_time": ("run_time:run_time", "The time of one fit against the size of the data"),
    "data": ("data:data", "The datasets' classes, sizes and complexity, and notes on their files"),
    "failures": ("all_results:failures", "Only the tasks that failed; all_results has them too"),
    "all_results": ("all_results:all_results", "Every dataset and selector, and every failure"),
}
