# hidimstat's model-X knockoffs, at a false discovery rate
_target_: simbench.selectors.FDRSelector
selector:
  _target_: hidimstat.ModelXKnockoff
q: 0.1
