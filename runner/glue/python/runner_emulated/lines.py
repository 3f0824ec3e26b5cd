"""Knows the student's own files, and finds their lines in the stack, in a kernel's text and in PTX."""

from __future__ import annotations

import ctypes
import difflib
import functools
import os
import re
import sys
from pathlib import Path
from types import FrameType, ModuleType
from typing import NamedTuple

# The emulator takes a file in a folder of this name for the student's. It is `SOURCE_FOLDER` in src/lines.rs.
OWN_FOLDER = "runner-sources"
GLUE = Path(__file__).parent.parent
SOURCE_SUFFIXES = (".py", ".cu", ".cuh", ".c", ".cpp", ".h", ".hpp")

# A run of lines with fewer letters than this could be anywhere by chance.
LEAST_MATCHING_LETTERS = 12


class Place(NamedTuple):
    file: str
    line: int


class OwnFiles:
    """The files under `root`, but for the staff's and for installed packages."""

    root = Path.cwd()
    staff_files: frozenset[Path] = frozenset()


@functools.cache
def own_name(path: str) -> str | None:
    """The name of a file within the submission, if it is one of the student's."""
    if path.startswith("<"):
        return None
    file = Path(os.path.abspath(path))
    if not file.is_relative_to(OwnFiles.root) or file in OwnFiles.staff_files or file.is_relative_to(GLUE):
        return None
    name = file.relative_to(OwnFiles.root)
    is_installed = any(part == "site-packages" or part.startswith(".") for part in name.parts)
    return None if is_installed or not file.is_file() else str(name)


def current_place() -> Place | None:
    """The innermost line of the student's that this thread is in."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if name := own_name(frame.f_code.co_filename):
            return Place(name, frame.f_lineno or 1)
        frame = frame.f_back
    return None


@ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t)
def find_line(name_buffer: int, capacity: int) -> int:
    """Tells the emulator the current line, or 0, and writes its file's name into a buffer of zeros."""
    place = current_place()
    if not place:
        return 0
    name = os.fsencode(place.file)[:capacity]
    ctypes.memmove(name_buffer, name, len(name))
    return place.line


def with_own_files(ptx: str) -> str:
    """`ptx` with each of the student's files named as the emulator knows it."""

    def renamed(directive: re.Match[str]) -> str:
        name = own_name(directive[2])
        return f'{directive[1]}"{OWN_FOLDER}/{name}"' if name else directive[0]

    return re.sub(r'(\.file\s+\d+\s+)"([^"]*)"', renamed, ptx)


def with_own_lines(source: str) -> str:
    """CUDA source with `#line` directives, which say where its text stands in the student's files.

    A source that is mostly a package's own is left as it is.
    """
    lines = source.split("\n")
    letters = [letters_of(line) for line in lines]
    places = find_places(letters, own_texts())
    found_letters = sum(len(letters[index]) for index in places)
    if not places or 2 * found_letters < sum(map(len, letters)):
        return source

    # A line that was formatted or generated follows on from the one before it.
    first = min(places)
    places.setdefault(0, Place(places[first].file, max(places[first].line - first, 1)))
    marked = []
    due: Place | None = None
    for index, line in enumerate(lines):
        place = places.get(index)
        continues_a_line = index > 0 and lines[index - 1].rstrip().endswith("\\")
        if place and place != due and not continues_a_line:
            marked.append(f'#line {place.line} "{OWN_FOLDER}/{place.file}"')
            due = place
        marked.append(line)
        due = due and Place(due.file, due.line + 1)
    return "\n".join(marked)


def letters_of(line: str) -> str:
    """What stays of a line whether it is in a Python string, with quotes and escapes, or in the string's value."""
    return re.sub(r"\\n|[^A-Za-z0-9_+*/<>=-]", "", line)


def find_places(letters: list[str], texts: dict[str, list[str]]) -> dict[int, Place]:
    """The place in `texts` of each line that is found there, by its index. The longest runs are matched first."""
    matchers = {name: difflib.SequenceMatcher(None, letters, text, autojunk=False) for name, text in texts.items()}
    places: dict[int, Place] = {}
    unmatched = [(0, len(letters))] if matchers else []
    while unmatched:
        start, end = unmatched.pop()
        runs = {name: matcher.find_longest_match(start, end) for name, matcher in matchers.items()}
        name, run = max(runs.items(), key=lambda item: item[1].size)
        if run.size == 0:
            continue
        if sum(map(len, letters[run.a : run.a + run.size])) >= LEAST_MATCHING_LETTERS:
            places.update({run.a + offset: Place(name, run.b + offset + 1) for offset in range(run.size)})
        unmatched += [(start, run.a), (run.a + run.size, end)]
    return places


def own_texts() -> dict[str, list[str]]:
    """The letters of each line of the files that a kernel's text may come from, with the calling file first."""
    caller = current_place()
    paths = [OwnFiles.root / caller.file] if caller else []
    modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    files = [vars(module).get("__file__") for module in modules]
    paths += [Path(file) for file in files if isinstance(file, str) and file.startswith(str(OwnFiles.root))]
    paths += [path for pattern in ("*", "*/*") for path in OwnFiles.root.glob(pattern) if path.suffix != ".py"]
    names = [own_name(str(path)) for path in paths if path.suffix in SOURCE_SUFFIXES]
    return {name: letters_in_file(name) for name in names if name}


@functools.cache
def letters_in_file(name: str) -> list[str]:
    text = (OwnFiles.root / name).read_text(errors="replace")
    return [letters_of(line) for line in text.split("\n")]
