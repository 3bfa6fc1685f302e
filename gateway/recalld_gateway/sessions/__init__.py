"""What an agent's session is told and what it may not do: hook events, the notice, delivery and the tool check.

`events`, `guards` and `rule_copy` also run inside `recalld hook`, so they import only the standard library
and the matcher.
"""
