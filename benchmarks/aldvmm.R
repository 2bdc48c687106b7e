# Times R's aldvmm, warmed up, and prints processor seconds and the log-likelihood.
# Usage: Rscript aldvmm.R ROWS.csv FORMULA COMPONENTS GAP FLOOR
given <- commandArgs(TRUE)
rows <- read.csv(given[1])
fit <- function(formula, rows, components) tryCatch(
  -suppressMessages(suppressWarnings(
    aldvmm::aldvmm(as.formula(formula), rows, psi = as.numeric(given[4:5]), ncmp = components)))$gof$ll,
  error = function(e) NaN)
for (again in 1:2) fit("eq5d ~ 1 | 1", head(rows, 300), 2)
took <- system.time(height <- fit(given[2], rows, as.integer(given[3])))
cat(took[["user.self"]] + took[["sys.self"]], format(height, digits = 10), "\n")
