"""The numbers of the demand model that were chosen on data, each with its reason.

Variances are of the logarithm of demand. A day is the unit of time, or a week in a weekly sheet.
`benchmarks/planner_constants.py` halves and doubles each.
"""

# What is believed of a series before its first sale.
LEVEL_VARIANCE = 0.65  # similar series, or the first day, give the level within a factor of about 2
WEEKDAY_VARIANCE = 0.2  # a weekday is seldom over twice the others
SEASON_VARIANCE = 0.005  # of the yearly wave's sine and cosine; small, since one year cannot tell a season from a trend
NUMBER_VARIANCE = 0.0025  # a standard deviation of the weather moves demand by some 5%
FLAG_VARIANCE = 0.025  # and a promotion by some 15%
LIKENESS_VARIANCE = 0.1  # how far a flag makes its day like a Sunday or a Saturday, as holidays and their eves do
FEATURE_CHANCE = 0.2  # that a feature matters at all

# How fast things change: the variance that a day adds in the middle filter, and the others' multiples of it.
LEVEL_DRIFT = 1e-3  # 17% in a month; and of the week's strength, since it flattens in a holiday season
WEEKDAY_DRIFT = 4e-5  # the weekly pattern changes by 12% in a year
SLOW_DRIFT = 0.025  # the slow one's level moves by 10% in a year
FAST_DRIFT = 8.0  # and the fast one's by 25% in a week
REVERSION = 0.35  # the power of the horizon by which the fast filter's variance grows; the middle one's is its root
SHOCK_SIZE = 0.2  # of the noise's variance: weather and the like, which last some days
SHOCK_FADING = 0.45  # the share of a shock that is gone the next day. The fast filter's is the square of this

# Which filter to believe.
SCORE_RATE = 0.05  # scores look back about three weeks
TEMPERING = 0.45  # errors are correlated, so their likelihood overstates the evidence
SCORE_POOLING = 0.3  # the weight of the other series' scores
STILL_ODDS = 3.0  # that demand is Poisson's and never changes, before any sale
STILL_SWITCH = 0.002  # the daily chance that a series starts or stops moving

# The noise.
TAILS = 4.0  # Student's degrees of freedom, by which an outlier loses its weight
OVERDISPERSION = 0.01  # κ: a large demand varies by 10% from day to day, beyond the luck of counting
NOISE_RATE = 0.015  # φ and the errors' shape look back about ten weeks
NOISE_POOLING = 10.0  # readings' worth of the other series' φ
SLOW_SELLER = 5.0  # units a day, below which the law is the negative binomial
BEYOND = 1.5  # times the most that a series ever sold, which bounds its forecast unless something explains it

# Breaks in the level.
CUSUM_SLACK = 2.0  # standard deviations
CUSUM_ALARM = 5.0  # it takes three outliers in a row
RUN_ALARM = 7.0  # a run of sell-outs with a chance of 1 in 1,000
JUMP_VARIANCE = 0.18  # added to a level that has jumped
DIP_END = 0.3  # the daily chance that a fresh fall is over, as after a long weekend
OUTLIER = 3.0  # standard deviations
LAUNCH = 28  # days without a first sale, after which a product is taken not to be on sale yet

# What series learn from each other.
RIDGE = 7.0  # the weight of "nothing", in days
ERROR_RATE = 0.3  # of the running means of recent errors
BORROWING = 0.6  # how far an uncertain effect is drawn to that of all series, before the regression has learnt better
APART = 1.0  # an effect this far from the other series' is the series' own

# Days and seasons that recur.
RECURRENCE = 2.7  # standard errors at which an effect that has come back counts half
LARGE_EFFECT = 0.4  # on log demand: half as much again, which one year alone must reach
ONE_YEAR = 0.8  # of an effect that most of a group showed just once: it may not come again
GROUP_SPREAD = 0.5  # a series' own effect lies within about this share of its group's

# The search, where every day sells out.
HIDDEN_SHARE = 0.9  # of the recent days
SEARCH_STEP = 0.3  # demand is taken to be this share above the stock
LONGEST_STEP = 0.55  # of an order, even at a high margin: a longer one would show little more
SEARCH_VARIANCE = 0.04  # so that the 90% range runs from the stock to nearly twice that

# A weekly sheet.
WEEKLY_DRIFT = 5.0  # a week's drift of the level, in days' worth
RARE = 2.0  # units a week, at which a level drifts twice as fast: a slow seller's comes and goes
WEEKLY_SLACK = 4.0  # squared standard deviations. A week's total has fewer odd values than a day's, so more count fully
SHARED_YEAR = 0.9  # of the year of all series is expected again, until two years can be compared
OWN_YEAR = 0.3  # and of what a shop's, a product's or a series' year adds to that
YEAR_POOLING = 30.0  # units sold just as expected, which are added to those of each time of year
