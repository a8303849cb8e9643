"""Normalization of students' names, shared by worksheets and the gradebook."""

import hashlib
import re
import sys
import unicodedata

from snaketd.formatting import sanitize_text

NON_JOINER = "\N{ZERO WIDTH NON-JOINER}"  # part of the spelling of Persian names


def create_name_key(name: str) -> str:
    """Return a key for comparing names that ignores case, extra spaces and zero-width marks."""
    return sanitize_name(name).casefold()


def sanitize_name(name: str) -> str:
    """Return `name` for display: in Unicode NFC, with single spaces and no zero-width marks.

    The zero-width non-joiner is kept, and other control characters become "?".
    """
    visible_text = re.sub("[\u200b\u200e\u200f\ufeff]", "", unicodedata.normalize("NFC", name))
    return NON_JOINER.join(map(sanitize_text, " ".join(visible_text.split()).split(NON_JOINER)))


def build_student_file_stem(student: str) -> str:
    """Return a portable file name stem: a slug of the name `student`, then a hash.

    The hash distinguishes names that have the same slug.
    """
    encoding = sys.getfilesystemencoding()
    encodable_name = create_name_key(student).encode(encoding, "ignore").decode(encoding)
    slug = "-".join(re.findall(r"[^\W_]+", encodable_name))[:40].strip("-") or "student"
    return f"{slug}-{hashlib.sha256(create_name_key(student).encode()).hexdigest()[:8]}"
