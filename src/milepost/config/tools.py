"""Settings of outside tools: MCP servers and HTTP APIs."""

from milepost.config.section import Section


class ToolSettings(Section):
    mcp_config: str | None = None
