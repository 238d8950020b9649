"""Turning a Llama-family checkpoint into a quantised GGUF, one tensor at a time."""

import math
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from numpy.typing import NDArray

from milepost.errors import UsageError
from milepost.events import Json
from milepost.messages import coded
from milepost.models.local.checkpoint import Tensor, list_tensors, read_json
from milepost.models.local.progress import OnStatus, Progress, readable_size, require_space
from milepost.models.local.vocabulary import write_vocabulary

# Four bits cost a tiny model too much of what skill it has; a larger one needs them to write fast enough.
_FOUR_BITS_ABOVE = 2_000_000_000
_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "granite": gguf.MODEL_ARCH.GRANITE,
}
# Pieces this small stay in the processor's cache through numpy's many passes over them.
_VALUES_A_PIECE = 1 << 17
_BLOCK = 32
_PACKED = np.dtype([("scale", "<f2"), ("first", "<u8"), ("second", "<u8")])


def read_config(folder: Path, source: str) -> Json:
    config = read_json(folder / "config.json")
    if (family := config.get("model_type")) not in _ARCHITECTURES:
        raise UsageError(
            coded("local.other_family", source=source, family=family, architectures=", ".join(_ARCHITECTURES))
        )
    if (scaling := _rope(config)["rope_type"]) not in ("default", "linear", "llama3"):
        raise UsageError(coded("local.rope_scaling", source=source, scaling=scaling))
    return config


def convert(folder: Path, source: str, target: Path, on_status: OnStatus) -> None:
    config = read_config(folder, source)
    out = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[_ARCHITECTURES[config["model_type"]]])
    try:
        _write(out, config, folder, source, target.parent, on_status)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(coded("local.other_layout", source=source, cause=repr(error))) from error
    finally:
        out.close()


def _write(
    out: gguf.GGUFWriter, config: Json, folder: Path, source: str, destination: Path, on_status: OnStatus
) -> None:
    tensors = [tensor for tensor in list_tensors(folder) if not tensor.name.endswith("inv_freq")]
    large = sum(tensor.size for tensor in tensors) > _FOUR_BITS_ABOVE
    out.add_name(source)
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0 if large else gguf.LlamaFileType.MOSTLY_Q8_0)
    out.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _write_shape(out, config)
    write_vocabulary(out, folder, config)

    names = gguf.get_tensor_name_map(_ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    total = 0
    for tensor in tensors:
        if (name := names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))) is None:
            raise KeyError(tensor.name)
        precision = _precision(tensor, large)
        block, block_bytes = gguf.GGML_QUANT_SIZES[precision]
        size = tensor.size // block * block_bytes
        out.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, precision)
        total += size
    if (factors := _rope_factors(config)) is not None:
        out.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)

    require_space(destination, total, "MILEPOST_CACHE")
    on_status(coded("local.converting", source=source, total=readable_size(total), destination=destination))
    progress = Progress("Converting", total, on_status)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_ti_data_to_file()
    for tensor in tensors:
        data = _encode(tensor, _precision(tensor, large), _head_size(config))
        out.write_tensor_data(data)
        progress.advance(data.nbytes)
    if factors is not None:
        out.write_tensor_data(factors)


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope(config: Json) -> Json:
    """The rotary settings, which three generations of checkpoints spell in three ways."""
    given = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 1e4), "rope_type": given.get("type", "default"), **given}


def _write_shape(out: gguf.GGUFWriter, config: Json) -> None:
    rope = _rope(config)
    for write, key in (
        (out.add_vocab_size, "vocab_size"),
        (out.add_context_length, "max_position_embeddings"),
        (out.add_embedding_length, "hidden_size"),
        (out.add_feed_forward_length, "intermediate_size"),
        (out.add_block_count, "num_hidden_layers"),
        (out.add_head_count, "num_attention_heads"),
    ):
        write(int(config[key]))
    out.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    out.add_key_length(_head_size(config))
    out.add_value_length(_head_size(config))
    out.add_rope_dimension_count(_head_size(config))
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "linear":
        out.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        out.add_rope_scaling_factor(rope["factor"])
    if config["model_type"] == "granite":
        out.add_attention_scale(config["attention_multiplier"])
        out.add_embedding_scale(config["embedding_multiplier"])
        out.add_residual_scale(config["residual_multiplier"])
        out.add_logit_scale(config["logits_scaling"])


def _rope_factors(config: Json) -> NDArray[np.float32] | None:
    """Llama 3 slows its long rotary waves by `factor`, keeps the short ones, and blends those between."""
    rope = _rope(config)
    if rope["rope_type"] != "llama3":
        return None
    size = _head_size(config)
    wavelengths = 2 * math.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _precision(tensor: Tensor, large: bool) -> Precision:
    if len(tensor.shape) == 1:
        return Precision.F32
    if tensor.shape[-1] % 32:
        return Precision.F16
    return Precision.Q4_0 if large and ".layers." in tensor.name else Precision.Q8_0


def _encode(tensor: Tensor, precision: Precision, head_size: int) -> NDArray[np.generic]:
    rotary = ".q_proj." in tensor.name or ".k_proj." in tensor.name
    together = head_size if rotary else 1
    step = together * max(1, _VALUES_A_PIECE // (together * math.prod(tensor.shape[1:])))
    parts = []
    for start in range(0, tensor.shape[0], step):
        rows = tensor.rows(start, start + step)
        if rotary:
            # A checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours.
            order = np.arange(len(rows)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()
            rows = rows[order]
        parts.append(quantize(rows, precision))
    return np.concatenate(parts)


def quantize(rows: NDArray[np.float32], precision: Precision) -> NDArray[np.generic]:
    if precision != Precision.Q4_0:
        return gguf.quantize(rows, precision)
    blocks = rows.reshape(-1, _BLOCK)
    # Positive floats sort as their bits do, and numpy searches integers faster.
    peaks = np.abs(blocks).view(np.int32).argmax(axis=1) + np.arange(0, blocks.size, _BLOCK)
    scales = blocks.ravel()[peaks] / np.float32(-8)
    scaled = blocks * np.divide(1, scales, out=np.zeros_like(scales), where=scales != 0)[:, None]
    scaled += np.float32(8.5)
    levels = scaled.astype(np.uint8)
    levels -= levels >> 4  # 16 becomes 15.
    # Value i shares a byte with value i + 16. Eight bytes are packed at a time.
    words = levels.view("<u8")
    packed = np.empty(len(blocks), _PACKED)
    packed["scale"] = scales
    packed["first"] = words[:, 0] | words[:, 2] << 4
    packed["second"] = words[:, 1] | words[:, 3] << 4
    return packed.view(np.uint8).reshape(len(rows), -1)
