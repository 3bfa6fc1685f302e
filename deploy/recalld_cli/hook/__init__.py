"""`recalld hook`. An agent waits for it, so it needs only the standard library and, in an outage, the matcher."""
