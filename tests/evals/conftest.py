import json

import pytest


@pytest.fixture
def dabench_folder(tmp_path):
    """Invented questions in DABench's published layout. The third one's table is absent."""
    folder = tmp_path / "InfiAgent" / "examples" / "DA-Agent" / "data"
    (folder / "da-dev-tables").mkdir(parents=True)
    (folder / "da-dev-tables" / "pets.csv").write_text("kind,age\ncat,2\ndog,5\n")
    rows = [
        (0, "Find the mean age.", "pets.csv", "easy", [["mean", "3.50"]]),
        (4, "Find the oldest pet.", "pets.csv", "hard", [["kind", "dog"], ["age", "5"]]),
        (9, "Count the boats.", "boats.csv", "easy", [["count", "1"]]),
    ]
    questions = [
        {"id": n, "question": text, "concepts": [], "constraints": "Round to two decimal places."}
        | {"file_name": table, "level": level, "format": " ".join(f"@{name}[value]" for name, _ in answers)}
        for n, text, table, level, answers in rows
    ]
    labels = [{"id": row[0], "common_answers": row[-1]} for row in rows]
    for name, lines in (("questions", questions), ("labels", labels)):
        (folder / f"da-dev-{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return folder
