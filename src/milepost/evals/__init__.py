"""Measuring the agent: suites of tasks with checkers, their results, and the Harbor adapter."""
