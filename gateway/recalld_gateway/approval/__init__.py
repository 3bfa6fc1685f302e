"""Having a person approve a change to a rule. The bridge imports `elicitation`, so this file imports nothing."""
