"""Refuses, in linear time, the JSON and TOML on which a parser would spend far more time or memory."""

import re

from sidebandit.errors import InputError

MOST_KEYS = 500_000  # five for each cell of the largest sweep
LONGEST_NUMBER = 1_000
TOO_DEEP = "The file nests keys, lists or tables too deeply. No field needs more than three levels."

# Closing quotes are optional, so that an unclosed string is read once. JSON's strings are among TOML's.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+""",
    re.DOTALL,
)
_DEEP_KEY = re.compile(r"\.(?:[ \t]*+[\w-]++[ \t]*+\.){2}")
_LONG_WORD = re.compile(rf"\b\w{{{LONGEST_NUMBER + 1}}}")
_TABLE_HEADER = re.compile(r"^[ \t]*+\[\[?+[^,\[\]\n]++\]", re.MULTILINE)


def screen(text: str, is_toml: bool) -> None:
    bare = _STRING_OR_COMMENT.sub("_", text)
    if is_toml and _DEEP_KEY.search(bare):
        raise InputError(TOO_DEEP)
    if found := _LONG_WORD.search(bare):
        raise InputError(
            f"The number or key {found[0][:12]}… has over {LONGEST_NUMBER:,} characters, the limit. Shorten it."
        )
    headers = _TABLE_HEADER.subn("", bare)[1] if is_toml else 0
    if headers + sum(map(bare.count, "=:{")) > MOST_KEYS:
        raise InputError(f"The file has over {MOST_KEYS:,} keys and tables, which is the limit. Split it.")
