"""What the selectors share: ranking, folds, rows and the genetic search."""
