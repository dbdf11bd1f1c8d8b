from simbench.analysis.columns import measures_in as measures_in  # FORWARD
