"""One task under smolagents' CodeAgent with its default prompts. Runs in the peer's own environment.

Reads the job as JSON on standard input, and prints the outcome as JSON on its last line.
"""

import json
import sys

from smolagents import CodeAgent, OpenAIModel

LIBRARIES = ("pandas", "numpy", "scipy", "sklearn", "statsmodels", "matplotlib", "csv", "json", "statistics")

job = json.load(sys.stdin)
model = OpenAIModel(
    job["model"],
    api_base=job["url"],
    api_key="none",
    client_kwargs={"timeout": 3600, "max_retries": 0},
    temperature=0,
    max_tokens=job["max_output"],
)
agent = CodeAgent(
    tools=[],
    model=model,
    max_steps=job["steps"],
    additional_authorized_imports=[f"{name}.*" for name in LIBRARIES],
    # Its interpreter has no `open` by default, which would rule out the csv module.
    executor_kwargs={"additional_functions": {"open": open}, "timeout_seconds": 120},
)
result = agent.run(job["task"], return_full_result=True)
outcome = {"answer": str(result.output), "status": "done" if result.state == "success" else "limit"}
print(f"\n{json.dumps(outcome)}")
