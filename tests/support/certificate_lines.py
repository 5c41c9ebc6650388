"""Write a certificate as a list of lines, mutate the lines, and verify them."""

import pytest
import subproblems

from relagg import InputError, solve, verify


def write_branching_certificate(problem, path):
    """Write a certificate that branches even on a small problem, and return its lines."""
    with pytest.MonkeyPatch.context() as patch:
        subproblems.force_early_branching(patch, 1, 1, 0)
        solve(problem, "exact", certificate=path)
    return path.read_text().splitlines()


def verify_lines(problem, lines, path):
    """Return the verification of `lines`, or `None` if they are malformed."""
    path.write_text("\n".join(lines) + "\n")
    try:
        return verify(problem, path)
    except InputError:
        return None


def mutate_lines(lines, rng):
    lines = lines.copy()
    index = rng.randrange(len(lines))
    keyword, *numbers = lines[index].split()
    match rng.randrange(6):
        case 0:
            del lines[index + 1 : index + 1 + rng.choice([1, 1, 3, 20])]
        case 1:
            lines.insert(index, rng.choice(lines))
        case 2:
            lines[index] = " ".join([rng.choice(lines).split()[0], *numbers])
        case _:
            k = rng.randrange(len(numbers))
            value = int(numbers[k])
            replacements = [value + 1, value - 1, -value, 2 * value, 0, rng.randrange(8)]
            numbers[k] = str(rng.choice(replacements))
            lines[index] = " ".join([keyword, *numbers])
    return lines
