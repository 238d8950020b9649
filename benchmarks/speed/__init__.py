"""Each feature, timed as users call it, on its usual input and on ten times that, beside the plain library."""
