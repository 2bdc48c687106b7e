# CPU seconds of each peer's fit and covariance, as JSON: the best of several runs, after one to warm up.
# From the repository's root: Rscript benchmarks/repeated.R DATA.csv, with the columns id, arm, month and utility.
suppressMessages({library(lme4); library(mmrm); library(geepack); library(jsonlite)})
d <- read.csv(commandArgs(TRUE)[1])
source("tests/trial/repeated/setup.R")
best <- function(fit, runs) {
  vcov(fit())
  min(replicate(runs, sum(system.time(vcov(fit()))[1:2])))
}
cat(toJSON(auto_unbox = TRUE, list(
  `random-intercept` = best(function() lmer(model("+ (1 | person)"), d), 5),
  mmrm = best(function() mmrm(model("+ us(visit | person)"), d), 2),
  gee = best(function() geeglm(model(), id = person, data = d, corstr = "exchangeable"), 5),
  pooled = best(function() geeglm(model(), id = person, data = d, corstr = "independence"), 5)
)))
