"""Numbers as people type them, in an option or in a box of the viewer."""

import re
from typing import Any

from skillplan.errors import SkillplanError


def numbers(value: Any) -> list[float]:
    """From a list, or from text with commas or spaces between the numbers and perhaps brackets around them."""
    words = re.split(r"\s*,\s*|\s+", value.replace("−", "-").strip("[]() \t\n,")) if isinstance(value, str) else value
    try:
        return [float(word) for word in (words if isinstance(words, list) else [words])]
    except (TypeError, ValueError, OverflowError) as error:
        raise SkillplanError(f"{str(value)[:80]!r} is not a list of numbers such as 0.1,-0.2,0.3.") from error


def number(value: Any) -> float:
    values = numbers(value)
    if len(values) != 1:
        raise SkillplanError(f"{value!r} is not one number with a decimal point.")
    return values[0]
