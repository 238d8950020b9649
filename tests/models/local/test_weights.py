import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import gguf
import huggingface_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milepost.errors import MilepostError, UsageError
from milepost.models.local import hub
from milepost.models.local.checkpoint import read_header
from milepost.models.local.convert import quantize
from milepost.models.local.failures import DownloadRefused
from milepost.models.local.weights import choose_gguf, fetch_gguf

pytestmark = pytest.mark.usefixtures("cache")
QUERY = np.repeat(np.arange(32, dtype="<f4"), 32).reshape(32, 32)


def ignore(text):
    pass


def write_shard(file, name, values):
    entry = {"dtype": "F32", "shape": values.shape, "data_offsets": [0, values.nbytes]}
    header = json.dumps({name: entry}).encode()
    file.write_bytes(len(header).to_bytes(8, "little") + header + values.tobytes())


@pytest.fixture
def checkpoint(tmp_path):
    """Two shards, and eight heads of four rows."""
    folder = tmp_path / "tiny"
    folder.mkdir()
    shards = {
        "model.layers.0.self_attn.q_proj.weight": "model-1-of-2.safetensors",
        "model.norm.weight": "model-2-of-2.safetensors",
    }
    for (name, file), values in zip(shards.items(), (QUERY, np.ones(32, "<f4")), strict=True):
        write_shard(folder / file, name, values)
    files = {
        "model.safetensors.index.json": {"weight_map": shards},
        "tokenizer_config.json": {"chat_template": "{{ messages }}", "eos_token": "ab"},
        "tokenizer.json": {
            "pre_tokenizer": {"type": "ByteLevel"},
            "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
        },
        "config.json": {
            "model_type": "llama",
            "vocab_size": 4,
            "max_position_embeddings": 64,
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 8,
            "rms_norm_eps": 1e-5,
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.fixture
def refusing_hub(monkeypatch):
    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        api = huggingface_hub.HfApi(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
        monkeypatch.setattr(huggingface_hub, "list_repo_tree", api.list_repo_tree)
        yield
        server.shutdown()


def test_a_real_checkpoint_converts_once_and_then_needs_no_hub(request, capsys):
    said = []
    file = fetch_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", said.append)
    assert file.read_bytes()[:4] == b"GGUF"
    assert 140e6 < file.stat().st_size < 150e6
    assert any("143 MB" in line and str(file.parent) in line for line in said)
    assert capsys.readouterr().out == ""
    request.getfixturevalue("refusing_hub")
    assert fetch_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", pytest.fail) == file


def test_shards_are_joined_and_rotary_rows_are_paired(checkpoint):
    tensors = {t.name: t for t in gguf.GGUFReader(fetch_gguf(str(checkpoint), ignore)).tensors}
    query = tensors["blk.0.attn_q.weight"]
    assert gguf.dequantize(query.data, query.tensor_type)[:8, 0].round().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert tensors["output_norm.weight"].data.tolist() == [1] * 32


@given(seed=st.integers(0, 2**32), spread=st.sampled_from([0, 1e-6, 0.02, 300]), ties=st.booleans())
def test_quick_quantising_gives_the_librarys_bytes(seed, spread, ties):
    values = np.random.default_rng(seed).normal(size=(5, 96))
    rows = ((values.round() if ties else values) * spread).astype(np.float32)
    four_bits = gguf.GGMLQuantizationType.Q4_0
    assert np.array_equal(quantize(rows, four_bits), gguf.quantize(rows, four_bits))


def test_concurrent_fetches_convert_once(checkpoint):
    said = []
    with ThreadPoolExecutor(3) as pool:
        files = set(pool.map(lambda _: fetch_gguf(str(checkpoint), said.append), range(3)))
    assert len(files) == sum("once" in line for line in said) == 1


def test_an_interrupted_conversion_leaves_no_half_model(checkpoint, cache):
    def interrupt(text):
        if "%" in text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch_gguf(str(checkpoint), interrupt)
    assert {file.suffix for file in cache.rglob("*.*")} <= {".lock"}


def test_a_changed_checkpoint_is_not_served_from_the_cache(checkpoint):
    fetch_gguf(str(checkpoint), ignore)
    (checkpoint / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(UsageError, match="gpt2 model"):
        fetch_gguf(str(checkpoint), ignore)


def test_a_cut_shard_is_named(checkpoint):
    shard = checkpoint / "model-1-of-2.safetensors"
    shard.write_bytes(shard.read_bytes()[:-1])
    with pytest.raises(UsageError, match=r"model-1-of-2\.safetensors is damaged"):
        fetch_gguf(str(checkpoint), ignore)


def test_a_full_disk_is_found_before_writing(checkpoint, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10))
    with pytest.raises(MilepostError, match="MILEPOST_CACHE"):
        fetch_gguf(str(checkpoint), ignore)
    with pytest.raises(MilepostError, match="HF_HOME"):
        hub.download("owner/repo", ["a.gguf"], {"a.gguf": 11}, ignore)


def test_a_refused_download_is_one_line(refusing_hub):
    with pytest.raises(DownloadRefused, match=r"\A[^\n]*HTTP 403[^\n]*\Z"):
        fetch_gguf("owner/repo", ignore)


@pytest.mark.parametrize("source", ["", "nothing", "/no/such.gguf", "models/typo.gguf", __file__])
def test_a_bad_path_is_not_sent_to_the_hub(source, refusing_hub):
    with pytest.raises(UsageError):
        fetch_gguf(source, ignore)


def test_the_right_gguf_and_all_its_parts_are_chosen():
    parts = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
    files = ["a-mmproj-Q4_K_M.gguf", "m-F16.gguf", *parts]
    assert choose_gguf("o/r", files, "") == parts
    assert choose_gguf("o/r", files, "m-F16.gguf") == ["m-F16.gguf"]
    with pytest.raises(UsageError, match="m-F16"):
        choose_gguf("o/r", files, "typo.gguf")


@given(header=st.binary(min_size=3, max_size=40))
def test_a_garbled_header_gives_no_traceback(tmp_path_factory, header):
    file = tmp_path_factory.getbasetemp() / "garbled.safetensors"
    file.write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.raises(UsageError):
        read_header(file)
