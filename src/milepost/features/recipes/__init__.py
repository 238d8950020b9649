"""A finished run as a program that gives next month's result with no model.

Start at format.py, then save.py and run.py. Ways in use service.py. The script is run by guest/recipes.
"""

RUN, SAVE = "run_recipe", "save_recipe"
"""The calls that a run can be started for. They are stored in logs, so never rename one."""
