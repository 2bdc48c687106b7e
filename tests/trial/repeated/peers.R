# Writes peers.json: R's fits of simulated.csv, which is tests.support.repeated.repeated_utilities().
# Run from this folder: Rscript peers.R
suppressMessages({library(lmerTest); library(mmrm); library(geepack); library(jsonlite)})
d <- read.csv("simulated.csv")
source("setup.R")
years <- (c(diff(months), 0) + c(0, diff(months))) / 24
gain <- c(0 * years, years[-1])
result <- function(b, fit, ...) list(coefficients = unname(b), covariance = unname(as.matrix(vcov(fit))), ...)
likelihood <- function(b, fit, df) result(b, fit, log_likelihood = c(logLik(fit)), qaly_difference = list(df = df))
out <- list()
for (method in c("reml", "ml")) {
  fit <- lmer(model("+ (1 | person)"), d, REML = method == "reml")
  out[[paste0("random_intercept_", method)]] <- likelihood(fixef(fit), fit, contest1D(fit, gain)$df)
  for (s in c("us", "toep", "cs")) {
    if (s != "us" && method == "ml") next
    fit <- mmrm(model(sprintf("+ %s(visit | person)", s)), d, reml = method == "reml", optimizer = "nlminb")
    out[[paste0("mmrm_", if (s == "us") method else s)]] <- likelihood(coef(fit), fit, df_1d(fit, gain)$df)
  }
}
for (s in c("independence", "exchangeable")) {
  fit <- geeglm(model(), id = person, data = d, corstr = s, control = geese.control(epsilon = 1e-10, maxit = 100))
  out[[paste0("gee_", s)]] <- result(coef(fit), fit)
}
write_json(out, "peers.json", auto_unbox = TRUE, digits = I(9))
