"""`recalld hook`. An agent waits for it, so it imports little, and the matcher only in an outage."""
