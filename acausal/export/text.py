"""Users' names and descriptions, written so that they stay text in C and XML."""

import math
import re
import unicodedata
from collections.abc import Iterable

_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl complex
        concept const const_cast consteval constexpr constinit continue decltype default delete do double
        dynamic_cast else enum errno explicit export extern false far float for friend goto i386 if imaginary
        inline int interface linux long math_errhandling mutable namespace near new noexcept not not_eq
        nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return
        short signed sizeof small static static_assert static_cast stderr stdin stdout struct switch template
        this thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual void
        volatile wchar_t while xor xor_eq I""",
    )
)
# A header of one of these names would hide the compiler's own, and the others are the export's own files.
_TAKEN_NAMES = re.compile(
    r"(std[a-z]*|alloca|assert|complex|ctype|endian|errno|features|fenv|float|inttypes|limits|locale|math|"
    r"memory|signal|strings?|time|unistd|wchar|main|fmu|fmi3\w*|casadi\w*)",
    re.IGNORECASE,
)


def _letters(text: str) -> str:
    """ASCII words joined by underscores. Accents drop, and other letters become their code points."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    spelt = "".join(c if c.isascii() or not c.isalnum() else f"u{ord(c):04x}" for c in plain)
    return "_".join(re.findall(r"[A-Za-z0-9]+", spelt))


def model_name(text: str) -> str:
    """The prefix of a model's files and C names."""
    name = _letters(text)[:60].rstrip("_") or "model"
    return f"model_{name}" if name[0].isdigit() or _TAKEN_NAMES.fullmatch(name) else name


def field_names(paths: Iterable[str]) -> list[str]:
    """A distinct name for each path, which is no keyword of C or C++ and unlike a macro."""

    def field(path: str) -> str:
        name = _letters(path) or "x"
        name = f"x{name}" if name[0].isdigit() else name
        return f"{name}_" if name in _KEYWORDS or name.isupper() and len(name) > 2 else name

    return distinct(map(field, paths))


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    wanted = list(names)
    taken, found = set(wanted), dict[str, None]()
    for name in wanted:
        chosen, count = name, 1
        while chosen in found or count > 1 and chosen in taken:
            count += 1
            chosen = f"{name}_{count}"
        found[chosen] = None
    return list(found)


def printable(text: str) -> str:
    """One line without control characters, which XML cannot hold."""
    return "".join(c if c.isprintable() else " " for c in text)


def comment(text: str) -> str:
    """A C comment. Spaces break up whatever would end it, nest in it or be a trigraph."""
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text)) + " */"


def string(text: str) -> str:
    """A C string literal of the text's UTF-8 bytes."""
    content = text.encode(errors="replace")
    return (
        '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in content) + '"'
    )


def number(value: float) -> str:
    """A C constant that reads back as the same double."""
    return repr(float(value)).replace("inf", "HUGE_VAL") if not math.isnan(value) else "NAN"
