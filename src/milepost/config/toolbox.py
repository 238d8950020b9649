"""Settings of the toolbox."""

from milepost.config.section import Section


class ToolboxSettings(Section):
    github_url: str = "https://api.github.com"
