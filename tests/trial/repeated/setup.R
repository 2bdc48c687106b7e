# The model that tests.support.repeated.visit_model() builds, for a table `d` of id, arm, month and utility.
d <- d[order(d$id, d$month), ]
months <- sort(unique(d$month))
d$visit <- factor(d$month); d$person <- factor(d$id)
for (m in months) d[[paste0("m", m)]] <- as.numeric(d$month == m)
for (m in months[-1]) d[[paste0("arm_m", m)]] <- d$arm * (d$month == m)
fixed <- paste("utility ~ 0 +", paste(c(paste0("m", months), paste0("arm_m", months[-1])), collapse = " + "))
model <- function(random = "") as.formula(paste(fixed, random))
