"""The source of each method that a study's appendix names."""

from utilmap.study.result import StudyResult

# By the name that the text gives each.
REFERENCES = {
    "Aghdaee 2022": "Aghdaee M, et al. An examination of machine learning to map non-preference based patient "
    "reported outcome measures to health state utility values. Health Econ 2022;31(8):1525-1557.",
    "Bates 1969": "Bates JM, Granger CWJ. The combination of forecasts. J Oper Res Soc 1969;20(4):451-468.",
    "Breiman 1996": "Breiman L. Bagging predictors. Mach Learn 1996;24(2):123-140.",
    "Breiman 2001": "Breiman L. Random forests. Mach Learn 2001;45(1):5-32.",
    "Cannon 2011": "Cannon AJ. Quantile regression neural networks: implementation in R and application to "
    "precipitation downscaling. Comput Geosci 2011;37(9):1277-1284.",
    "Friedman 2001": "Friedman JH. Greedy function approximation: a gradient boosting machine. Ann Stat "
    "2001;29(5):1189-1232.",
    "Gertheiss 2009": "Gertheiss J, Tutz G. Penalized regression with ordinal predictors. Int Stat Rev "
    "2009;77:345-365.",
    "Gray 2006": "Gray AM, Rivero-Arias O, Clarke PM. Estimating the association between SF-12 responses and EQ-5D "
    "utility values by response mapping. Med Decis Making 2006;26(1):18-29.",
    "Gray 2018": "Gray LA, Hernandez Alava M. A command for fitting mixture regression models for bounded dependent "
    "variables using the beta distribution. Stata J 2018;18:51-75.",
    "Hendrickson 1964": "Hendrickson AE, White PO. Promax: a quick method for rotation to oblique simple structure. "
    "Br J Stat Psychol 1964;17(1):65-70.",
    "Hernandez Alava 2012": "Hernandez Alava M, Wailoo AJ, Ara R. Tails from the Peak District: adjusted limited "
    "dependent variable mixture models of EQ-5D questionnaire health state utility values. Value Health "
    "2012;15(3):550-561.",
    "Koenker 1978": "Koenker R, Bassett G. Regression quantiles. Econometrica 1978;46(1):33-50.",
    "Lamu 2020": "Lamu AN. Does linear equating improve prediction in mapping? Crosswalking MacNew onto EQ-5D-5L "
    "value sets. Eur J Health Econ 2020. doi:10.1007/s10198-020-01183-y",
    "Lin 1989": "Lin LI. A concordance correlation coefficient to evaluate reproducibility. Biometrics "
    "1989;45(1):255-268.",
    "Ma 2024": "Ma BH, Chen G, Badji S, Petrie D. Mapping the 12-item World Health Organization disability "
    "assessment schedule 2.0 (WHODAS 2.0) onto the assessment of quality of life (AQoL)-4D utilities. Qual Life Res "
    "2024. doi:10.1007/s11136-023-03532-9",
    "Manning 2001": "Manning WG, Mullahy J. Estimating log models: to transform or not to transform? J Health Econ "
    "2001;20(4):461-494.",
    "Ospina 2012": "Ospina R, Ferrari SL. A general class of zero-or-one inflated beta regression models. Comput Stat "
    "Data Anal 2012;56(6):1609-1623.",
    "Papke 1996": "Papke LE, Wooldridge JM. Econometric methods for fractional response variables with an application "
    "to 401(k) plan participation rates. J Appl Econom 1996;11(6):619-632.",
    "Petrou 2015": "Petrou S, Rivero-Arias O, Dakin H, et al. Preferred reporting items for studies mapping onto "
    "preference-based outcome measures: the MAPS statement. Health Qual Life Outcomes 2015. "
    "doi:10.1186/s12955-015-0305-6",
    "Powell 1984": "Powell JL. Least absolute deviations estimation for the censored regression model. J Econom "
    "1984;25(3):303-325.",
    "Shrout 1979": "Shrout PE, Fleiss JL. Intraclass correlations: uses in assessing rater reliability. Psychol Bull "
    "1979;86(2):420-428.",
    "Smola 2004": "Smola AJ, Schölkopf B. A tutorial on support vector regression. Stat Comput 2004;14(3):199-222.",
    "Tibshirani 1996": "Tibshirani R. Regression shrinkage and selection via the lasso. J R Stat Soc B "
    "1996;58(1):267-288.",
    "Tobin 1958": "Tobin J. Estimation of relationships for limited dependent variables. Econometrica "
    "1958;26(1):24-36.",
    "Tsamardinos 2018": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for "
    "efficient and accurate cross-validation. Mach Learn 2018;107(12):1895-1922.",
    "Velicer 1976": "Velicer WF. Determining the number of components from the matrix of partial correlations. "
    "Psychometrika 1976;41(3):321-327.",
    "Versteegh 2010": "Versteegh MM, et al. Mapping onto EQ-5D for patients in poor health. Health Qual Life Outcomes "
    "2010;8:141. doi:10.1186/1477-7525-8-141",
    "Wailoo 2017": "Wailoo AJ, Hernandez-Alava M, Manca A, et al. Mapping to estimate health-state utility from "
    "non-preference-based outcome measures: an ISPOR Good Practices for Outcomes Research Task Force report. Value "
    "Health 2017;20(1):18-27. doi:10.1016/j.jval.2016.11.006",
    "Yohai 1987": "Yohai VJ. High breakdown-point and high efficiency robust estimates for regression. Ann Stat "
    "1987;15(2):642-656.",
}
# For each model and option: where it was proposed, or else a mapping study that describes it.
SOURCES = {
    "tobit": "Tobin 1958",
    "median": "Koenker 1978",
    "clad": "Powell 1984",
    "glm": "Manning 2001",
    "fractional": "Papke 1996",
    "mm": "Yohai 1987",
    "inflated-beta": "Ospina 2012",
    "beta-mixture": "Gray 2018",
    "aldvmm": "Hernandez Alava 2012",
    "lasso": "Tibshirani 1996",
    "bagging": "Breiman 1996",
    "random-forest": "Breiman 2001",
    "quantile-net": "Cannon 2011",
    "boosting": "Friedman 2001",
    "svr": "Smola 2004",
    **dict.fromkeys(("cart", "neural-net", "hybrid"), "Aghdaee 2022"),
    # The source of response mapping, whose own model was the multinomial.
    **dict.fromkeys(("multinomial-logit", "ordered-logit", "ordered-probit"), "Gray 2006"),
    **dict.fromkeys(("generalized-logit", "generalized-probit"), "Gray 2006"),
    "equate": "Lamu 2020",
    "select": "Lamu 2020",
    "monotone": "Ma 2024",
    "split": "Versteegh 2010",
    "shrink": "Gertheiss 2009",
}
HOW_CONFIRMED = (
    "read the methods' sources that you keep. utilmap took most of them from other works' citations, and has not "
    "checked them against the papers themselves."
)
_ALWAYS_CITED = {"Petrou 2015", "Wailoo 2017", "Aghdaee 2022", "Lin 1989", "Shrout 1979"}


def references(result: StudyResult) -> list[str]:
    """Those that the appendix cites."""
    methods = {name for options in result.options.values() for name in options} | set(result.comparison["model"])
    cited = {SOURCES[name] for name in methods if name in SOURCES} | _ALWAYS_CITED
    factors, chosen = result.overlap.factors, result.recommendation
    cited |= {"Velicer 1976"} if factors else set()
    cited |= {"Hendrickson 1964"} if factors and factors.retained > 1 else set()
    cited |= {"Bates 1969"} if chosen.members else set()
    cited |= {"Tsamardinos 2018"} if chosen.expected_error else set()
    return [REFERENCES[name] for name in cited]
