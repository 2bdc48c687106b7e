# Times R on the case in a JSON file: from a data frame to estimates, their covariance and the sample's description.
# R is warmed up, and is given the least of its methods' times, with and without taking identical rows as one.
suppressMessages({library(jsonlite); library(quantreg); library(robustbase); library(MASS); library(nnet); library(VGAM)})
case <- fromJSON(commandArgs(TRUE)[1])
dimensions <- c("mo", "sc", "ua", "pd", "ad")

# The rows to fit, and their weights.
rows_of <- function(x, y, collapse) {
  if (!collapse) return(list(x = x, y = y, w = rep(1, length(y))))
  key <- drop(x %*% sin(seq_len(ncol(x)))) + y * pi
  first <- !duplicated(key)
  list(x = x[first, , drop = FALSE], y = y[first], w = tabulate(match(key, key[first])))
}
sandwich <- function(x, information, score, id) {
  bread <- solve(crossprod(x * sqrt(information)))
  scores <- if (is.null(id)) x * score else rowsum(x * score, id, reorder = FALSE)
  bread %*% crossprod(scores) %*% bread
}
quasi <- function(x, y, id, collapse, family) {
  rows <- rows_of(x, y, collapse)
  eta <- drop(x %*% glm.fit(rows$x, rows$y, rows$w, family = family)$coefficients)
  mean <- family$linkinv(eta); slope <- family$mu.eta(eta); gain <- slope / family$variance(mean)
  sandwich(x, slope * gain, (y - mean) * gain, id)
}
median_by <- function(method) function(x, d, collapse) {
  rows <- rows_of(x, d$eq5d, collapse)
  residual <- drop(d$eq5d - x %*% rq.fit(rows$x * rows$w, rows$y * rows$w, method = method)$coefficients)
  width <- 2 * qnorm(0.5 + bandwidth.rq(0.5, nrow(x))) * min(sd(residual), IQR(residual) / 1.34)
  sandwich(x, dnorm(residual / width) / width, 0.5 - (residual < 0), d$id)
}
by_dimension <- function(fit) list(function(x, d, collapse) for (name in dimensions) {
  rows <- rows_of(x[, -1], d[[name]], collapse)
  vcov(fit(rows$x, ordered(rows$y), rows$w))
})
methods <- list(
  ols = list(function(x, d, collapse) {
    fit <- .lm.fit(x, d$eq5d)
    if (is.null(d$id)) chol2inv(fit$qr) * var(fit$residuals) else sandwich(x, 1, fit$residuals, d$id)
  }),
  median = lapply(c("fn", "pfn"), median_by),
  glm = list(function(x, d, collapse) quasi(x, 1 - d$eq5d, d$id, collapse, quasipoisson())),
  fractional = list(function(x, d, collapse) {
    quasi(x, (d$eq5d - case$floor) / (1 - case$floor), d$id, collapse, quasibinomial("cloglog"))
  }),
  # lmrob's weights are not counts, so it takes every row.
  mm = lapply(c(100, 500), function(subsets) function(x, d, collapse) {
    if (collapse) stop("no such method")
    large <- if (nrow(x) < 5000) Inf else 2000
    lmrob.fit(x, d$eq5d, lmrob.control(k.max = 2000, max.it = 500, fast.s.large.n = large, nResample = subsets))$cov
  }),
  `ordered-logit` = by_dimension(function(x, y, w) polr(y ~ x, weights = w, Hess = TRUE)),
  `multinomial-logit` = by_dimension(function(x, y, w) {
    multinom(y ~ x, weights = w, trace = FALSE, maxit = 2000, reltol = 1e-12, Hess = TRUE)
  }),
  `generalized-probit` = by_dimension(function(x, y, w) vglm(y ~ x, cumulative("probitlink"), weights = w))
)

# The least processor time of a few runs after the first, unless that is long. Infinite for a method that fails.
seconds <- function(work) {
  once <- function(times) sum(system.time(for (i in seq_len(times)) suppressWarnings(work()), FALSE)[1:2]) / times
  set.seed(1)
  first <- tryCatch(once(1), error = function(e) Inf)
  if (first > 2) first else min(replicate(3, once(if (first < 0.2) 5 else 1)))
}
d <- read.csv(case$data)
terms <- as.formula(gsub("**", "^", gsub("C(", "factor(", sub(".*~", "~", case$formula), fixed = TRUE), fixed = TRUE))
described <- function(columns) list(sapply(columns, range), colMeans(columns), cov(columns))
times <- sapply(methods[[case$model]], function(method) sapply(c(TRUE, FALSE), function(collapse) {
  seconds(function() list(method(model.matrix(terms, d), d, collapse), described(d[c(all.vars(terms), "eq5d")])))
}))
cat("\n", min(times))
