"""Text made to fit."""


def brief(text: str, width: int = 110) -> str:
    """The start of the text, on one line of at most `width` characters."""
    flat = " ".join(text[: width * 20].split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"
