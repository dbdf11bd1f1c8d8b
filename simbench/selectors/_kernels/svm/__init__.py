"""An exact linear SVM that stays warm while features are dropped."""
