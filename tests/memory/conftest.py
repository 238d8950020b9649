import pytest

from milepost.config import Settings
from milepost.features.memory.notes import Memory
from milepost.features.memory.skills import Skills


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """An empty home folder, with the sandbox's base environment still shared."""
    from milepost.config import paths

    monkeypatch.setenv("MILEPOST_CACHE", str(paths.cache()))
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setattr("pathlib.Path.home", lambda: folder)
    return folder


@pytest.fixture
def settings():
    return Settings(memory={"embedding_model": ""})


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def memory(project, settings):
    return Memory("", project, settings)


@pytest.fixture
def skills(project, settings):
    return Skills("", project, settings)


@pytest.fixture
def write_skill(project):
    def write(name, description="Does a thing.", body="1. Do it.", root=project):
        folder = root / ".agents" / "skills" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}\n")
        return folder

    return write
