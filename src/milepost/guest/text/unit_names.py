"""The spellings of units and currencies."""

from __future__ import annotations

import re
import unicodedata

_CURRENCIES = (
    "USD $ US$ 美元 dollar|EUR € 欧元 euro|GBP £ 英镑|CNY RMB ¥ 元 人民币 yuan|JPY 日元 円 yen|HKD HK$ 港币 港元|"
    "千元|万元|亿元|万美元|INR ₹|KRW ₩ 韩元|BRL R$|CHF|CAD|AUD|NZD|SGD|TWD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|MXN|"
    "ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|THB|MYR|IDR|PHP|VND|cent"
)
_MEASURES = (
    "kg kilogram 千克 公斤|g gram 克|mg 毫克|t ton tonne 吨|lb pound 磅|oz ounce|斤|km kilometer kilometre 公里 千米|"
    "m meter metre 米|cm 厘米|mm 毫米|mi mile 英里|ft feet|inch|L liter litre 升|ml 毫升|gal gallon|m3 立方米|m2 sqm "
    "平方米|sqft|ha 公顷|亩|Wh|kWh 度 千瓦时|MWh|GWh|W|kW|MW|GJ|MJ|kJ|kcal|ms 毫秒|s sec second 秒|min minute 分钟|"
    "h hr hour 小时|day 天|week 周|month 月|°C C celsius 摄氏度|°F F fahrenheit 华氏度|KB|MB|GB|TB|km/h kmh|mph|m/s|"
    "mg/dL|mmol/L|mg/L|μg/L ug/L|ppm|ppb|Pa|hPa|kPa|bar|psi|pcs piece 件 个|box boxes 箱|dozen 打|thousand|million"
)
_UNITS = {
    spelling.casefold(): unit.split()[0]
    for unit in f"{_CURRENCIES}|{_MEASURES}".split("|")
    for spelling in unit.split()
}
MONEY = {unit.split()[0] for unit in _CURRENCIES.split("|")}


def unit_of(text: object) -> str:
    folded = unicodedata.normalize("NFKC", str(text)).strip().casefold()
    return _UNITS.get(folded) or (_UNITS.get(folded.removesuffix("s"), "") if len(folded) > 2 else "")


def units_in(text: str) -> list[str]:
    """In order. Chinese has no spaces, so at each place the longest name comes first."""
    names = []
    for word in re.findall(r"(?<!')[A-Za-z°]+|[\u4e00-\u9fff]+", text):
        names += (
            [word]
            if word[0] < "\u4e00"
            else [word[at : at + n] for at in range(len(word)) for n in (3, 2, 1)]
        )
    return [*filter(None, map(unit_of, names))]
