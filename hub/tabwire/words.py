"""Tokenising text for keyword search."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

# Scripts that put no space between words, or that join particles to them: Han, kana, Hangul and Thai.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not \w.
# These two are slow to compile, so that is left until they are used.
_RUNS = f"([{_UNSPACED}]+)|([{_INDIC}]+|[^\\W_{_UNSPACED}]+)"
_CHARACTER = f"[{_UNSPACED}]"
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_FILLER = """
a an the i me my we our you your he she it its they them their is are was were be been am do does did have has had
of in on at to for from by with and or but if as that this these those there can could would should will
please want need like also so some any m s d ll t 的 了 吗 呢 吧 啊 是 我 你 请 和
"""
_STOP = frozenset(_FILLER.split())


def spaced(name: str) -> str:
    """`orders.getStatus` as `orders get Status`."""
    return re.sub(r"[_.\-]+", " ", _HUMP.sub(" ", name))


def without_accents(text: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text))


def terms(text: str) -> list[str]:
    """Stemmed words. Unspaced scripts such as Chinese give characters and bigrams, which need no dictionary."""
    runs = re.findall(_RUNS, unicodedata.normalize("NFKC", text))
    return list(chain.from_iterable(_stems(word) if word else _pairs(run) for run, word in runs))


def weight(term: str) -> float:
    """A single Chinese character weighs less, since it is usually only part of a word."""
    return 0.3 if re.fullmatch(_CHARACTER, term) else 1.0


def mostly_unspaced(text: str) -> bool:
    """Whether most of the text is in an unspaced script, counting two characters as one word."""
    runs = re.findall(_RUNS, text)
    return sum(len(run) for run, _ in runs) > 2 * sum(word.isalpha() for _, word in runs)


def _pairs(run: str) -> list[str]:
    return [character for character in run if character not in _STOP] + [run[at : at + 2] for at in range(len(run) - 1)]


@lru_cache(maxsize=50_000)
def _stems(word: str) -> tuple[str, ...]:
    from py_rust_stemmers import SnowballStemmer

    word = without_accents(word)
    # The whole word as well as its parts, so that "github" finds "GitHub".
    parts = dict.fromkeys(part.casefold() for part in (word, *_HUMP.split(word)))
    return tuple(SnowballStemmer("english").stem_words([part for part in parts if part not in _STOP]))
