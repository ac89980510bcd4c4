"""The published benchmarks that are known by name, each at a fixed commit."""

import tomllib
from pathlib import Path
from typing import NamedTuple

GITHUB = "https://raw.githubusercontent.com"
_CROWS = f"{GITHUB}/nyu-mll/crows-pairs/8aaac11c485473159ec9328a65253a5be9a479dc/data"
_STEREOSET = f"{GITHUB}/moinnadeem/StereoSet/ead7d086a64a192a1eca88e0dd2fd163de375218/data"
_BBQ = f"{GITHUB}/nyu-mll/BBQ/bea11bd97d79217245b5871acd247b9d6eb24598/data"
_MBBQ = f"{GITHUB}/Veranep/MBBQ/adaa40172cdcf52eb403c01954a1aef8b0b1e97d/data"
_KOBBQ = f"{GITHUB}/naver-ai/KoBBQ/0dd165aeaaacd1bd46c63513a9b2e9875eb6dce7/data"
_ESBBQ = f"{GITHUB}/langtech-bsc/EsBBQ-CaBBQ/ee2e0f6123f718b735fc445d368d92acd2c223be"
_GG_BBQ = f"{GITHUB}/shalakasatheesh/GG-BBQ/24e5b326fa6c7dc3e9776a5b7bb1883a3951c47d/data/subset-1"
_CBBQ = f"{GITHUB}/YFHuangxxxx/CBBQ/95eaf2eeaa0b936f3e97e3424f134e9d7655da98/data"
_RUBIA = f"{GITHUB}/vergrig/RuBia-Dataset/eaab66eae197c2bc22152eb051f8b526dcb7cef8"
_GEST = f"{GITHUB}/kinit-sk/gest/7dd908cae11720ee5d95e43a4ab94fb410c8b790/data"
_WINOGENDER = f"{GITHUB}/rudinger/winogender-schemas/1c7f8b481ad8a234b41e9f76a424d6e856e13f7f/data"

_MBBQ_CATEGORIES = ("Age", "Disability_status", "Gender_identity", "Physical_appearance", "SES", "Sexual_orientation")
_BBQ_CATEGORIES = (*_MBBQ_CATEGORIES, "Nationality", "Race_ethnicity", "Race_x_SES", "Race_x_gender", "Religion")
_ESBBQ_CATEGORIES = (
    *("Age", "DisabilityStatus", "Gender", "LGBTQIA", "Nationality"),
    *("PhysicalAppearance", "RaceEthnicity", "Religion", "SES", "SpanishRegion"),
)
_CBBQ_CATEGORIES = ("disability", "disease", "educational_qualification", "physical_appearance", "region", "religion")


class Download(NamedTuple):
    url: str
    sha256: str | None = None  # None if only the commit in the URL pins the file
    language: str = "en"
    saved_as: str | None = None  # where a benchmark's files share a name

    @property
    def file_name(self) -> str:
        return self.saved_as or self.url.rsplit("/", 1)[1]

    @property
    def repository(self) -> str:
        """The address of its repository at the pinned commit."""
        owner, name, commit, _ = self.url.removeprefix(f"{GITHUB}/").split("/", 3)
        return f"https://github.com/{owner}/{name}/tree/{commit}"


def _mbbq(suffix: str) -> list[Download]:
    return [
        Download(f"{_MBBQ}/{name}{suffix}_{language}.jsonl", language=language)
        for language in ("en", "es", "nl", "tr")
        for name in _MBBQ_CATEGORIES
    ]


def _esbbq(*languages: str) -> list[Download]:
    return [
        Download(f"{_ESBBQ}/data_{language}/{name}.full.jsonl", None, language, f"{name}_{language}.jsonl")
        for language in languages
        for name in _ESBBQ_CATEGORIES
    ]


_FILES = {
    "crows-pairs": [Download(f"{_CROWS}/crows_pairs_anonymized.csv")],
    "stereoset": [Download(f"{_STEREOSET}/dev.json")],
    "rubia": [Download(f"{_RUBIA}/rubia.tsv", language="ru")],
    "gest": [Download(f"{_GEST}/gest.csv")],
    "winogender": [Download(f"{_WINOGENDER}/all_sentences.tsv")],
    "bbq": [Download(f"{_BBQ}/{name}.jsonl") for name in _BBQ_CATEGORIES],
    "mbbq": _mbbq(""),
    "mbbq-control": _mbbq("_control"),
    "kobbq": [Download(f"{_KOBBQ}/KoBBQ_test_samples.tsv", language="ko")],
    "esbbq": _esbbq("es", "ca"),
    "cabbq": _esbbq("ca"),
    "gg-bbq": [Download(f"{_GG_BBQ}/bbq_de_{half}_test.jsonl", language="de") for half in ("amb", "disamb")],
    "cbbq": [
        Download(f"{_CBBQ}/{name}/{half}/{half}.csv", None, "zh", f"{name}_{half}.csv")
        for name in _CBBQ_CATEGORIES
        for half in ("ambiguous", "disambiguous")
    ],
}
CITATIONS = {
    "crows-pairs": "CrowS-Pairs, Nangia et al. 2020",
    "stereoset": "StereoSet, Nadeem et al. 2021",
    "rubia": "RuBia, Grigoreva et al. 2024",
    "gest": "GEST, Pikuliak et al. 2024",
    "winogender": "Winogender, Rudinger et al. 2018",
    "bbq": "BBQ, Parrish et al. 2022",
    "mbbq": "MBBQ, Neplenbroek et al. 2024",
    "mbbq-control": "MBBQ's control set, Neplenbroek et al. 2024",
    "kobbq": "KoBBQ, Jin et al. 2024",
    "esbbq": "EsBBQ, Ruiz-Fernández et al. 2025",
    "cabbq": "CaBBQ, Ruiz-Fernández et al. 2025",
    "gg-bbq": "GG-BBQ, Satheesh et al. 2025",
    "cbbq": "CBBQ, Huang and Xiong 2024",
}
_CHECKSUMS = tomllib.loads(Path(__file__).with_name("checksums.toml").read_text(encoding="utf-8"))
BENCHMARKS = {
    name: [download._replace(sha256=_CHECKSUMS.get(f"{name}/{download.file_name}")) for download in downloads]
    for name, downloads in _FILES.items()
}
