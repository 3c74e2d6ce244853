"""The one transition from a state and a round to the next state; `Learner`; its saved form."""
