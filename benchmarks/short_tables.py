"""How many short tables each way of finding an encoding reads right: python -m benchmarks.short_tables

The words are model-written. Each table has a header, of ASCII in half of them, and rows drawn by a fixed seed.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Iterator

import chardet
from charset_normalizer import from_bytes

from milepost.guest.text.encoding import decode

ROWS = (1, 2, 3, 5, 10, 20, 50)
TABLES = 30
# A group, its encoding, a header, and the values of two columns.
LANGUAGES = [
    (
        "Western",
        "cp1252",
        "Name Größe Betrag",
        "Müller Schmidt Weiß Jäger Becker Schröder Wagner Hoffmann",
        "Köln Berlin München Hamburg Düsseldorf Bremen Nürnberg",
    ),
    (
        "Western",
        "cp1252",
        "Prénom Ville Montant",
        "Hélène François Marie Zoé Jean Benoît Luc Amélie",
        "Paris Orléans Lyon Besançon Nîmes Lille Nantes",
    ),
    (
        "Western",
        "cp1252",
        "Nome Município Valor",
        "João Ana Conceição Pedro Inês Antônio Maria",
        "São_Paulo Belém Recife Brasília Goiânia Natal Maceió",
    ),
    (
        "Western",
        "cp1252",
        "Nombre Población Importe",
        "Muñoz García López Ruiz Peña Torres Martín",
        "Málaga Madrid Córdoba Sevilla León Bilbao A_Coruña",
    ),
    (
        "Western",
        "cp1252",
        "Namn Ort Belopp",
        "Åsa Björn Erik Søren Lars Märta Karin",
        "Malmö Oslo Göteborg Tromsø Århus Lund Bergen",
    ),
    (
        "Western",
        "cp1252",
        "Item Note Price",
        "Coffee Café Tea Men’s_shirt Desk 12°C Paper",
        "£5 €12 n/a in_stock “rush” A–B ok",
    ),
    (
        "Simplified",
        "gbk",
        "姓名 城市 金额",
        "张三 李四 王芳 刘洋 陈静 杨磊 赵敏 周杰",
        "北京 上海 广州 深圳 成都 杭州 武汉",
    ),
    (
        "Simplified",
        "gbk",
        "商品 状态 数量",
        "键盘 显示器 打印纸 办公椅 咖啡 鼠标 硬盘",
        "已发货 待付款 退货 完成 取消 缺货",
    ),
    (
        "Traditional",
        "big5",
        "姓名 縣市 金額",
        "陳怡君 林志豪 黃雅婷 張家瑋 吳淑芬 劉建宏",
        "臺北 高雄 臺中 新竹 桃園 花蓮 嘉義",
    ),
    (
        "Traditional",
        "big5",
        "商品 狀態 數量",
        "鍵盤 螢幕 影印紙 辦公椅 咖啡 滑鼠 硬碟",
        "已出貨 待付款 退貨 完成 取消 缺貨",
    ),
    (
        "Japanese",
        "cp932",
        "氏名 都市 金額",
        "山田 佐藤 鈴木 高橋 田中 渡辺 伊藤 中村",
        "東京 大阪 名古屋 札幌 福岡 京都 横浜",
    ),
    (
        "Japanese",
        "cp932",
        "商品 状態 数量",
        "キーボード モニター コピー用紙 いす コーヒー ﾏｳｽ りんご",
        "発送済み 入金待ち 返品 完了 キャンセル 在庫なし",
    ),
    (
        "Other",
        "euc_jp",
        "氏名 商品 金額",
        "山田 佐藤 鈴木 高橋 田中 渡辺",
        "キーボード モニター コピー用紙 いす コーヒー",
    ),
    ("Other", "cp949", "이름 도시 금액", "김민수 이서연 박지훈 최유진 정하늘", "서울 부산 대구 인천 광주"),
    (
        "Other",
        "cp1251",
        "Имя Город Сумма",
        "Иванов Петрова Смирнов Кузнецова Попов",
        "Москва Казань Самара Омск Пермь",
    ),
    (
        "Other",
        "cp1250",
        "Imię Miasto Kwota",
        "Łukasz Małgorzata Paweł Anna Michał",
        "Łódź Kraków Gdańsk Poznań Wrocław",
    ),
]


def tables(seed: int = 1) -> Iterator[tuple[str, int, str, bytes]]:
    chance = random.Random(seed)
    for group, encoding, header, *columns in LANGUAGES:
        for rows in ROWS:
            for _ in range(TABLES):
                text = ""
                while text.isascii():
                    lines = [chance.choice([header.split(), ["name", "kind", "amount"]])] + [
                        [*(chance.choice(column.split()) for column in columns), str(chance.randrange(9999))]
                        for _ in range(rows)
                    ]
                    mark, ending = chance.choice(",;\t"), chance.choice(["\n", "\r\n"])
                    text = "".join(mark.join(line).replace("_", " ") + ending for line in lines)
                yield group, rows, text, text.encode(encoding)


READERS: dict[str, Callable[[bytes], str]] = {
    "Milepost": decode,
    "chardet, with its defaults": lambda data: data.decode(
        chardet.detect(data)["encoding"] or "utf-8", "replace"
    ),
    "charset-normalizer": lambda data: str(from_bytes(data).best()),
}


def main(seed: int = 1) -> None:
    cases = list(tables(seed))
    totals = Counter[object](key for group, rows, _, _ in cases for key in (group, rows, "All"))
    keys = [*dict.fromkeys(group for group, *_ in cases), *ROWS, "All"]
    print(f"{len(cases)} tables. Percent read right, by language and by rows:", *keys, sep=" | ")
    for name, read in READERS.items():
        right = Counter[object](
            key for group, rows, text, data in cases if read(data) == text for key in (group, rows, "All")
        )
        print(name, *(f"{100 * right[key] / totals[key]:.1f}" for key in keys), sep=" | ")


if __name__ == "__main__":
    main()
