# Linear support vector machine
_target_: simbench.selectors.LinearSVM
C: 1.0
