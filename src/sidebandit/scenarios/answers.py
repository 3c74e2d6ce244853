from sidebandit.scenarios.scenario import outcome_words as outcome_words  # TEMPORARY
