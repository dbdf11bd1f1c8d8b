# Handwritten digits, 1797 x 64, bundled with scikit-learn
_target_: simbench.data.load_public
name: digits
scale: raw
