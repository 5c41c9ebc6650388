import pytest

from relagg.harness.placeholders import find_required_placeholders, substitute_placeholders


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("--seed={seed},{steps}", "--seed=7,3"),
        ("f'{{n}} {{seed}}'", "f'{n} {seed}'"),
        ('{"a": {"steps": {steps}}}', '{"a": {"steps": 3}}'),
        ("echo ${HOME} ${1} [0-9]{3} {} {print $1}", "echo ${HOME} ${1} [0-9]{3} {} {print $1}"),
    ],
)
def test_two_substitutions_replace_only_placeholders(template, expected):
    assert find_required_placeholders([template]) <= {"seed", "steps"}
    with_settings = substitute_placeholders([template], {"steps": 3}, keep_escapes=True)
    assert substitute_placeholders(with_settings, {"seed": 7}) == [expected]
