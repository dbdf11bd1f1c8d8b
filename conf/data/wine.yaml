# Wines, 178 x 13, bundled with scikit-learn
_target_: simbench.data.load_public
name: wine
scale: raw
