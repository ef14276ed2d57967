# Writes r_answers.json: a made-up table, and what R says about it.
# Run in this folder: Rscript r_answers.R
library(splines)
set.seed(1)
n <- 40
d <- data.frame(
  x = round(runif(n, 1, 9), 2), z = round(rnorm(n, 50, 10), 1),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("u", "v"), n, TRUE),
  w = sample(0:4, n, TRUE) / 2, t = 1.7e9 + sample(1e7, n)
)
d$y <- round(20 + 3 * sin(d$x) + 0.1 * d$z + 2 * (d$g == "b") + rnorm(n), 2)
d$twin <- 2 * d$x - 3
d$k <- rbinom(n, 1, plogis((d$x - 5) / 3))
d$count <- 2 * d$w
new <- data.frame(
  x = c(0.5, 4, 11), z = c(45, 80, 52), g = c("c", "a", "b"), h = c("u", "v", "v"),
  t = 1.7e9 + c(1e6, 5e6, 2e7)
)
new$twin <- 2 * new$x - 3

fits <- list(
  plain = lm(y ~ x + g + z, d),
  timestamp = lm(y ~ t + x, d),
  weights = lm(y ~ x + g, d, weights = w),
  weights_without_intercept = lm(y ~ 0 + x + z, d, weights = w),
  categories_without_intercept = lm(y ~ 0 + x + g + h, d),
  polynomial = lm(y ~ poly(x, 4, raw = TRUE) + g, d),
  polynomial_without_intercept = lm(y ~ 0 + poly(x, 3, raw = TRUE), d),
  spline_df = lm(y ~ ns(x, df = 4) + z, d),
  spline_df_1 = lm(y ~ ns(x, df = 1), d),
  spline_knots = lm(y ~ ns(x, knots = c(3, 6), Boundary.knots = c(2, 8)), d),
  spline_without_intercept = lm(y ~ 0 + ns(x, df = 3), d),
  log = lm(y ~ log(x) + z, d),
  log_target = lm(log(y) ~ x + g, d),
  number_by_number = lm(y ~ x * z, d),
  number_by_category = lm(y ~ x * g, d),
  category_by_category = lm(y ~ g * h, d),
  polynomial_by_category = lm(y ~ poly(x, 2, raw = TRUE) * g, d),
  spline_by_log = lm(y ~ ns(x, df = 2) * log(z), d),
  interaction_without_intercept = lm(y ~ 0 + x * g, d),
  three_way = lm(y ~ x * z * h, d),
  three_way_alone = lm(y ~ x + g + h + x:g:h, d),
  aliased = lm(y ~ x + twin + z, d)
)
tight <- glm.control(epsilon = 1e-15, maxit = 100)
settle <- function(fit) update(fit, start = coef(fit))  # glm's errors lag one step behind.
logistic <- lapply(list(
  plain = glm(k ~ x + g + z, binomial, d, control = tight),
  weights = glm(k ~ x + g, binomial, d, weights = count, control = tight),
  without_intercept = glm(k ~ 0 + x + g, binomial, d, control = tight),
  spline = glm(k ~ ns(x, df = 2) * h, binomial, d, control = tight)
), settle)

json <- function(v) {
  if (is.list(v)) {
    fields <- paste0('"', names(v), '": ', sapply(v, json), collapse = ",\n")
    return(paste0("{\n", fields, "\n}"))
  }
  cells <- if (is.character(v)) paste0('"', v, '"') else sub("NA", "null", sprintf("%.13g", v))
  if (length(v) == 1) cells else paste0("[", paste(cells, collapse = ", "), "]")
}
table_of <- function(fit, bounds) {
  rows <- coef(summary(fit))[match(names(coef(fit)), rownames(coef(summary(fit)))), ]
  list(
    estimate = rows[, 1], std_error = rows[, 2], statistic = rows[, 3], p_value = rows[, 4],
    lower = bounds[, 1], upper = bounds[, 2]
  )
}
describe_lm <- function(fit) {
  s <- summary(fit)
  at <- function(kind) suppressWarnings(predict(fit, new, interval = kind, level = 0.9, weights = 1))
  list(
    coefficients = table_of(fit, confint(fit)),
    statistics = list(
      n_rows = nobs(fit), rank = fit$rank, df_residual = fit$df.residual, rss = deviance(fit),
      sigma = s$sigma, r_squared = s$r.squared, adjusted_r_squared = s$adj.r.squared,
      f_statistic = s$fstatistic[1], log_likelihood = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit)
    ),
    predictions = at("prediction")[, 1],
    intervals = list(
      lower = at("prediction")[, 2], upper = at("prediction")[, 3],
      mean_lower = at("confidence")[, 2], mean_upper = at("confidence")[, 3]
    )
  )
}
describe_glm <- function(fit) list(
  coefficients = table_of(fit, confint.default(fit)),
  statistics = list(deviance = deviance(fit), log_likelihood = c(logLik(fit)), aic = AIC(fit)),
  predictions = predict(fit, new, type = "response")
)
answers <- list(
  version = R.version.string, table = d, new = new,
  lm = lapply(fits, describe_lm), glm = lapply(logistic, describe_glm)
)
writeLines(json(answers), "r_answers.json")
