# Breast tumours, 569 x 30, bundled with scikit-learn
_target_: simbench.data.load_public
name: breast_cancer
scale: raw
