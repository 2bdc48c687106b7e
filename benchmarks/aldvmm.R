# Times R's aldvmm, warmed up, on each case of a JSON file. Prints processor seconds and the log-likelihood, a line each.
cases <- jsonlite::fromJSON(commandArgs(TRUE)[1], simplifyVector = FALSE)
fit <- function(case, rows) tryCatch(
  -suppressMessages(suppressWarnings(
    aldvmm::aldvmm(as.formula(case$formula), rows, psi = c(case$gap, case$floor), ncmp = case$components)))$gof$ll,
  error = function(e) NaN)
for (again in 1:2) fit(modifyList(cases[[1]], list(formula = "eq5d ~ 1 | 1", components = 2)), head(read.csv(cases[[1]]$data), 300))
for (case in cases) {
  rows <- read.csv(case$data)
  took <- system.time(height <- fit(case, rows))
  cat(took[["user.self"]] + took[["sys.self"]], format(height, digits = 10), "\n")
}
