"""What the planner would have ordered on a history, beside its rivals."""
