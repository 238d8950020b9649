"""What differs between providers, as data. A new compatible provider is one more entry."""

from dataclasses import dataclass, field

from milepost.config.model import WireFormat
from milepost.events import Json


@dataclass(frozen=True)
class Preset:
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    """The variable that the provider's own SDK reads its address from."""
    other_hosts: tuple[str, ...] = ()
    """The provider's own beside that of `base_url`, to which its key may go too."""
    key_urls: dict[str, str] = field(default_factory=dict)
    """For a key variable that belongs to another of its sites: that site's address."""
    url_suffix: str = ""
    """The API's path, for providers whose addresses are usually given without it."""
    key_header: str = "authorization"
    wire_format: WireFormat = "chat"
    custom_wire_format: WireFormat | None = None
    """The format to speak when the user gives another address."""
    default_model: str = ""
    price_list: str = ""
    """The provider's id in genai-prices."""
    self_hosted: bool = False
    """Needs no key and costs nothing."""
    context_window: int = 128_000
    max_output: int = 8192
    returns_reasoning: bool = False
    """Every assistant turn needs `reasoning_content`, and some models refuse an empty one."""
    takes_cache_key: bool = False
    cache_marked_models: tuple[str, ...] = ()
    """Prefixes of the models that cache nothing over Chat Completions unless it is marked."""
    takes_schema: bool = True
    foreign_call_fields: Json = field(default_factory=dict)
    """Added to calls that another model made."""
    tool_fields: Json = field(default_factory=dict)
    """Added to requests that offer tools."""


# In the order in which a default model is picked.
PRESETS = {
    "anthropic": Preset(
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",),
        url_variable="ANTHROPIC_BASE_URL",
        url_suffix="/v1",
        key_header="x-api-key",
        wire_format="messages",
        default_model="claude-sonnet-5-5",
        price_list="anthropic",
        context_window=200_000,
        max_output=32_000,
    ),
    "openai": Preset(
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        url_variable="OPENAI_BASE_URL",
        other_hosts=("*.api.openai.com",),
        wire_format="responses",
        custom_wire_format="chat",
        default_model="gpt-6.1-terra",
        price_list="openai",
        max_output=16_384,
        takes_cache_key=True,
    ),
    "azure": Preset(
        "",
        ("AZURE_OPENAI_API_KEY",),
        url_variable="AZURE_OPENAI_ENDPOINT",
        other_hosts=("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
        url_suffix="/openai/v1",
        key_header="api-key",
        wire_format="responses",
        price_list="azure",
        max_output=16_384,
    ),
    "gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        default_model="gemini-3.8-flash",
        price_list="google",
        context_window=1_000_000,
        max_output=32_000,
        foreign_call_fields={
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    ),
    "deepseek": Preset(
        "https://api.deepseek.com/v1",
        ("DEEPSEEK_API_KEY",),
        default_model="deepseek-flash",
        price_list="deepseek",
        returns_reasoning=True,
        takes_schema=False,
    ),
    "qwen": Preset(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
        other_hosts=("dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com"),
        default_model="qwen3.7-plus",
    ),
    "glm": Preset(
        "https://open.bigmodel.cn/api/paas/v4",
        ("ZHIPUAI_API_KEY", "ZAI_API_KEY"),
        other_hosts=("api.z.ai",),
        key_urls={"ZAI_API_KEY": "https://api.z.ai/api/paas/v4"},
        default_model="glm-5.3",
        price_list="zhipuai",
        max_output=16_384,
        takes_schema=False,
        tool_fields={"tool_stream": True},
    ),
    "kimi": Preset(
        "https://api.moonshot.ai/v1",
        ("MOONSHOT_API_KEY",),
        other_hosts=("api.moonshot.cn",),
        default_model="kimi-k3",
        price_list="moonshotai",
        max_output=16_384,
        returns_reasoning=True,
    ),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        default_model="anthropic/claude-sonnet-5.5",
        price_list="openrouter",
        cache_marked_models=("anthropic/",),
    ),
    "ollama": Preset("http://127.0.0.1:11434/v1", url_suffix="/v1", self_hosted=True, context_window=32_768),
    "vllm": Preset(
        "http://127.0.0.1:8000/v1",
        ("VLLM_API_KEY",),
        url_suffix="/v1",
        self_hosted=True,
        context_window=32_768,
    ),
    "llamacpp": Preset(
        "http://127.0.0.1:8080/v1",
        ("LLAMA_API_KEY",),
        url_suffix="/v1",
        self_hosted=True,
        context_window=32_768,
    ),
}
