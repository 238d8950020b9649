import codecs
import io
import random
import re
import struct

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from milepost.guest.paging import page
from milepost.guest.text.encoding import LOOKAHEAD, Encoding, decode, detect, detect_file

SAMPLES = {
    "euc_jp": ["商品,数量\nコーヒー,5\n"],
    "gbk": ["姓名,城市\n张三,北京\n", "id,name\n1,王\n", "日期,金额（元）,备注\n2024-01-01,5,含税\n"],
    "gb18030": ["姓名,城市,金额\n𠮷田,北京,5\n"],
    "big5": ["name,city\n陳怡君,臺北\n", "姓名,城市,部門,備註\n張三,臺北,業務部,本月營業額增加\n"],
    "cp1252": [
        "Köln",
        "city\nSão Paulo\n",
        "price\n£5\n",
        "Größe;Ärger\n",
        "Été à Besançon\n",
        "Artikel;Preis\nKäse aus Köln;12,50 €\n",
    ],
    "cp932": ["氏名,都市\n山田,東京\n", "名前,都市\n山田さんは東京に住んでいます。これはテストです。\n" * 2],
    "cp949": ["이름,도시\n김철수는 서울에서 살고 있습니다. 반갑습니다.\n" * 2],
    "cp1251": ["Имя,Город\nИван живёт в Москве и работает в большой компании.\n" * 2],
    **{
        name: ["a,b\n1,2\n", "姓名\t城市\r\n张三\t北京\r\n", "一二三\n"]
        for name in ("utf-8-sig", "utf-16", "utf-32")
    },
    **{name: ["name\tcity\r\nZhang\t北京\r\n"] for name in ("utf-16-le", "utf-16-be")},
}


@pytest.mark.parametrize(("name", "text"), [(name, text) for name in SAMPLES for text in SAMPLES[name]])
def test_text_is_not_garbled_whether_short_or_longer_than_the_sample(name, text):
    for copies in (1, 40, 20_001):
        assert decode((text * copies).encode(name)) == text * copies


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("Währung;id\r\n5€;1809\r\n")
@example("a" + "中" * 50_000)
def test_sound_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


def test_one_stray_byte_does_not_garble_a_utf8_table():
    text = "".join(f"{n},São Paulo\n" for n in range(9))
    assert decode(text.encode() + b"\xff\n") == f"{text}\ufffd\n"


def test_a_cut_character_does_not_garble_the_rest():
    text = "本月营业额比上月增加了百分之五。\n" * 5
    assert decode(text.encode()[:-2]) == text[:-2] + "\ufffd"


def test_the_start_of_a_file_is_enough_to_agree_with_the_whole(tmp_path):
    data = ("a,b\n" * 20_000 + "张三,北京\n" * 40_000).encode("gbk")
    (path := tmp_path / "a").write_bytes(data)
    assert detect_file(path) == detect(data) == detect(data[: 80_001 + LOOKAHEAD]) == Encoding("gb18030")


@pytest.mark.parametrize("padding", [2**16 - 3, 200_000])
def test_a_long_ascii_start_does_not_hide_the_encoding(tmp_path, padding):
    (path := tmp_path / "a").write_bytes(b"a" * padding + "\n北京,上海\n".encode("gbk"))
    assert detect_file(path).name == "gb18030"


def test_binary_data_is_not_taken_for_text():
    for data in (
        b"a.txt\0b.txt\0",
        bytes(100),
        bytes(range(256)),
        random.Random(1).randbytes(2000),
        struct.pack("9i", *range(9)),
    ):
        assert detect(data) is None


@given(st.sampled_from([b"", codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE]), st.binary(max_size=200))
def test_any_bytes_are_binary_or_decode_to_sound_text(bom, data):
    if encoding := detect(bom + data):
        assert not re.search("[\ud800-\udfff]", encoding.decode(bom + data))


@given(
    st.lists(st.text("ab 中", max_size=20), min_size=1), st.none() | st.integers(1, 5), st.integers(20, 60)
)
def test_following_the_pages_gives_every_line_once(lines, limit, budget):
    offset, seen = 1, []
    while offset:
        shown = page(io.StringIO("\n".join(lines) + "\n"), offset, limit, budget)
        body = shown.partition("\n[Lines")[0]
        assert len(body) <= budget
        seen += body.split("\n")
        more = re.search(rf"of {len(lines)}. Continue with offset=(\d+)", shown)
        offset = int(more[1]) if more else 0
    assert seen == lines
