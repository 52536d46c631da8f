"""How much anyone may ask for: rates, quotas and budgets."""
