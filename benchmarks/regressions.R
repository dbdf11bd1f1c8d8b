# Rscript regressions.R TEST FOLDER: reads X.bin and y.csv, and writes each feature's statistic.
# The last line of the result is the least CPU time of the test alone.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[2])
y <- read.csv("y.csv")
X <- matrix(readBin("X.bin", "double", file.size("X.bin") / 8), nrow = nrow(y))

# coxph.fit is coxph without the formula, and with no iterations it gives the score test.
cox <- function(n_iterations) {
  times <- survival::Surv(y$time, y$event)
  control <- survival::coxph.control(iter.max = n_iterations)
  function() vapply(seq_len(ncol(X)), function(j) {
    fit <- survival::coxph.fit(X[, j, drop = FALSE], times, NULL, NULL, NULL, control, NULL,
                               "efron", NULL, resid = FALSE)
    if (n_iterations == 0) fit$score else fit$coefficients^2 / fit$var[1]
  }, 0)
}

moderated <- function() {
  genes <- t(X)
  function() limma::eBayes(limma::lmFit(genes, cbind(1, y$class)))$t[, 2]^2
}

test <- switch(arguments[1], score = cox(0), wald = cox(20), moderated = moderated())
seconds <- Inf
for (attempt in 1:3) {
  seconds <- min(seconds, sum(system.time(statistics <- test())[1:2]))
}
writeLines(format(c(statistics, seconds), digits = 17), "result.txt")
