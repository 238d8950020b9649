"""Time zones, as people name them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from milepost.errors import UsageError
from milepost.messages import coded

_CITIES = {
    "Asia/Shanghai": "北京 上海 中国 广州 深圳 杭州 成都 重庆 东八区 beijing china shenzhen guangzhou",
    "Asia/Hong_Kong": "香港",
    "Asia/Macau": "澳门",
    "Asia/Taipei": "台北 臺北",
    "Asia/Urumqi": "乌鲁木齐",
    "Asia/Singapore": "新加坡",
    "Asia/Tokyo": "东京 日本",
    "Asia/Seoul": "首尔",
    "Asia/Kolkata": "新德里 孟买 delhi new_delhi mumbai",
    "Asia/Dubai": "迪拜",
    "Australia/Sydney": "悉尼",
    "Europe/London": "伦敦",
    "Europe/Paris": "巴黎",
    "Europe/Berlin": "柏林",
    "Europe/Moscow": "莫斯科",
    "America/New_York": "纽约 华盛顿",
    "America/Los_Angeles": "洛杉矶 旧金山 san_francisco",
}


def local_zone() -> str:
    linked = str(Path("/etc/localtime").resolve())
    for name in (os.environ.get("TZ", "").lstrip(":"), linked.partition("zoneinfo/")[2]):
        with suppress(UsageError):
            return zone_named(name)
    return "UTC"


def _key_of(name: str) -> str:
    """People also name a city, in any letter case, or in Chinese."""
    city = re.sub(r"(标准)?时间$|市$| time$", "", name.lower()).replace(" ", "_")
    if known := next((zone for zone, cities in _CITIES.items() if city in cities.split()), None):
        return known
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name).key
    return next(
        (z for z in sorted(available_timezones()) if city in (z.lower(), z.lower().rpartition("/")[2])), name
    )


def zone_named(name: str) -> str:
    try:
        return ZoneInfo(_key_of(name.strip())).key
    except (KeyError, ValueError, OSError, TypeError, ImportError):
        raise UsageError(coded("schedule.zone", name=repr(name[:60]))) from None
